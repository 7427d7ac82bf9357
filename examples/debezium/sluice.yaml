pipelines:
  customers:
    kind: write
    trigger: {files: "gs://changes/customers/*.jsonl"}
    from: {envelope: debezium}
    to: {table: crm.customers, mode: merge, keys: [id]}
  versions:
    kind: write
    trigger: {files: "gs://changes/customers/*.jsonl"}
    from: {envelope: debezium}
    to: {table: crm.versions, mode: history, keys: [id]}
