pipelines:
  payments:
    kind: write
    trigger: {files: "gs://landing/bank/*.dat"}
    from:
      format: fixed
      encoding: ibm037
      record_length: 32
      skip_rows: 1
      trailer: 'T(\d{6})'
      fields:
        id: {at: 1-4, scale: 0}
        payee: 5-14
        amount: {at: 15-22, scale: 2}
        paid: 23-30
    to:
      table: bank.payments
      schema: {paid: DATE}
