pipelines:
  orders:
    kind: write
    where: NOT is_test
    checks:
      not_negative: amount >= 0
      plausible: {sql: amount < 1000, warn: true}
    expect:
      min_rows: 2
      unique: [id]
      sql: {some_money: SELECT SUM(amount) > 0 FROM TEMP_EXTERNAL_TABLE}
    columns: {drop: [is_test]}
    errors: reject
    to: {table: shop.orders, on_mismatch: rescue}
