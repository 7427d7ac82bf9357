remotes:
  lake:
    bucket: ${S3_BUCKET:-lake}
    region: ${AWS_REGION}
    endpoint: ${S3_ENDPOINT:-https://s3.amazonaws.com}
    key_id: ${AWS_ACCESS_KEY_ID}
    secret: ${AWS_SECRET_ACCESS_KEY}
pipelines:
  orders:
    kind: write
    trigger: {files: "s3://lake/sluice-example/{shop}/*.csv", poll: 5m}
    columns: {add: {shop: {param: shop}}}
    to: {table: shop.orders}
