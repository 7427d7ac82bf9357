pipelines:
  copy:
    kind: write
    params: {day: {type: DATE}}
    to: {table: crm.customers, mode: merge, keys: [id], missing: {flag: gone}, as_of: "{day}"}
  history:
    kind: write
    params: {day: {type: DATE}}
    to: {table: crm.customer_history, mode: history, keys: [id], missing: delete, as_of: "{day}"}
