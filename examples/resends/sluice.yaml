pipelines:
  payments:
    kind: write
    trigger: {files: "gs://drop/payments/*.csv"}
    to: {table: shop.payments, resent: replace}
  visits:
    kind: write
    trigger:
      files: "gs://drop/visits/{day}/*.csv"
      marker: "gs://drop/visits/{day}/_DONE"
    params:
      day: {type: DATE}
    columns:
      add: {day: {param: day}}
    to:
      table: web.visits
      partition: {column: day}
      cluster: [page]
      strategy: overwrite_partitions
      partitions: ["{day}"]
