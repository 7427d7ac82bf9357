pipelines:
  by_region:
    kind: read
    params:
      day: {type: DATE}
    from:
      query: SELECT id, region, note FROM shop.orders ORDER BY id
    to:
      files: gs://partner/orders/
      split_by: region
      name: "{region}_{day-1d:%Y%m%d}.csv"
      single_file: true
      delimiter: "|"
      quote: ""
      guard_formulas: true
      trailer: "T|{rows}"
