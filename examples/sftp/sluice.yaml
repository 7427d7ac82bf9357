remotes:
  partner:
    host: ${SFTP_HOST}
    port: ${SFTP_PORT:-22}
    user: ${SFTP_USER}
    key: ${SFTP_KEY}
    host_key: ${SFTP_HOST_KEY}
pipelines:
  send:
    kind: read
    from: {query: "SELECT id, total FROM shop.orders ORDER BY id"}
    to: {files: "sftp://partner/~/sluice-example/", name: orders.csv}
  fetch:
    kind: write
    trigger: {files: "sftp://partner/~/sluice-example/*.csv", poll: 1m, settle: 1s}
    to: {table: shop.fetched}
