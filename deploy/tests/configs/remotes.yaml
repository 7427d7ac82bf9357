staging: {bucket: acme-sluice}
remotes:
  partner: {host: sftp.example.org, user: acme, key: "${SFTP_KEY}", host_key: "${HOST_KEY}"}
  lake: {region: eu-west-1}
x-write: &write {kind: write, to: {table: shop.orders}}
pipelines:
  usual: {<<: *write, trigger: {files: "sftp://partner/{set}/*.csv", marker: "sftp://partner/{set}/done"}}
  odd: {<<: *write, trigger: {files: "s3://lake/a/*", poll: 7m}}
  brisk: {<<: *write, trigger: {files: "s3://lake/b/*", poll: 10s}}
  slow: {<<: *write, trigger: {files: "s3://lake/c/*", poll: 2h 30m}}
  rare: {<<: *write, trigger: {files: "s3://lake/d/*", poll: 2d}}
  out: {kind: read, from: {table: shop.orders}, to: {files: sftp://partner/in/}}
