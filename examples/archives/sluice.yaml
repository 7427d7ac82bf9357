pipelines:
  customers:
    kind: write
    trigger: {files: "gs://landing/crm/*.tgz"}
    from:
      members: "*.csv"
      control: {name: "*.ctl", rows: 'csv,(\d+)'}
    to: {table: crm.customers}
  budget:
    kind: write
    trigger: {files: "gs://landing/budget/*.xlsx"}
    from: {sheet: "*"}
    columns:
      add: {month: {meta: sheet}}
    to: {table: finance.budget}
