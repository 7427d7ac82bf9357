pipelines:
  payments:
    kind: write
    trigger: {files: "gs://drop/payments/*.csv"}
    columns:
      add: {euros: {sql: cents / 10}}
    to: {table: shop.payments, resent: replace}
