# The pipelines of the audit. Runs hand them their rows as messages, so they share commits and land once like any other.
pipelines:
  sluice_audit_runs:
    kind: write
    trigger: {topic: unused, message: data}
    to:
      table: DATASET.runs
      partition: started_at
      cluster: [pipeline, status]
      on_mismatch: alter
      schema:
        run: STRING
        pipeline: STRING
        status: STRING
        started_at: TIMESTAMP
        finished_at: TIMESTAMP
        committed: BOOL
        error: STRING
        rows_read: INT64
        rows_rejected: INT64
        rows_superseded: INT64
        rows_ignored: INT64
        rows_inserted: INT64
        rows_updated: INT64
        rows_deleted: INT64
        rows_written: INT64
        rows_passed_over: INT64
        files: INT64
        shards: INT64
        bytes_billed: INT64
        retry_of: STRING
        shared_with: STRING
        rejects: STRING
        jobs: ARRAY<STRING>
        outputs: ARRAY<STRING>
        partitions: ARRAY<STRING>
        notes: ARRAY<STRING>
        checks: ARRAY<STRUCT<name STRING, failed INT64>>
  sluice_audit_files:
    kind: write
    trigger: {topic: unused, message: data}
    to:
      table: DATASET.files
      partition: finished_at
      cluster: [pipeline, file]
      on_mismatch: alter
      schema:
        file: STRING
        status: STRING
        run: STRING
        pipeline: STRING
        finished_at: TIMESTAMP
        generation: INT64
        bytes: INT64
  sluice_audit_rejects:
    kind: write
    trigger: {topic: unused, message: data}
    to:
      table: DATASET.rejects
      partition: finished_at
      cluster: [pipeline, file]
      on_mismatch: alter
      schema:
        pipeline: STRING
        file: STRING
        line: INT64
        column: STRING
        reason: STRING
        raw: STRING
        run: STRING
        finished_at: TIMESTAMP
