audit: {dataset: ops}

pipelines:
  orders:
    kind: write
    errors: {policy: reject}
    to: {table: shop.orders, schema: {id: INT64, total: NUMERIC}}
