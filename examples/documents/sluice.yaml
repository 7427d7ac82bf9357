pipelines:
  from_api:
    kind: write
    trigger: {files: "gs://landing/api/*.json"}
    from: {records: result.data}
    columns:
      unnest: lines
      select: [id, lines.sku, lines.qty]
    to: {table: shop.order_lines}
  from_partner:
    kind: write
    trigger: {files: "gs://landing/partner/*.xml"}
    from: {records: order}
    columns:
      unnest: line
      select: [id, line.sku, line.qty]
    to: {table: shop.order_lines}
