pipelines:
  partner:
    kind: read
    params:
      day: {type: DATE}
    from:
      query: SELECT id, total FROM shop.orders WHERE day = @day ORDER BY id
    to:
      files: gs://partner/orders/
      name: "orders_{day:%Y%m%d}.csv"
      single_file: true
      delimiter: ";"
      trailer: "T;{rows}"
  new_orders:
    kind: read
    from:
      query: SELECT id, total FROM shop.orders ORDER BY id
      cursor: id
