pipelines:
  prices:
    kind: write
    trigger: {files: "gs://drop/prices/prices_{day}.csv"}
    params: {day: DATE}
    to:
      table: shop.prices
      mode: merge
      keys: [sku]
      missing: delete
      as_of: "{day}"
      schema: {sku: STRING, price: "NUMERIC(7, 2)"}
  versions:
    kind: write
    trigger: {files: "gs://drop/prices/prices_{day}.csv"}
    params: {day: DATE}
    to:
      table: shop.price_history
      mode: history
      keys: [sku]
      missing: delete
      as_of: "{day}"
      schema: {sku: STRING, price: "NUMERIC(7, 2)"}
