pipelines:
  customers:
    kind: write
    columns:
      mask:
        email: {hash: "${MASK_KEY:-only-for-this-example}"}
        card: {keep_last: 4}
    errors: reject
    to: {table: crm.customers, mode: merge, keys: [email]}
