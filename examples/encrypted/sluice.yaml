pipelines:
  orders:
    kind: write
    from:
      pgp: {passphrase: "${PASSPHRASE:-example}"}
    to: {table: shop.orders}
  totals:
    kind: read
    from: {query: SELECT SUM(total) AS total FROM shop.orders}
    to:
      files: gs://partner/totals/
      name: totals.csv.asc
      pgp:
        recipient: |
          -----BEGIN PGP PUBLIC KEY BLOCK-----

          mDMEazvHJxYJKwYBBAHaRw8BAQdApLH9QLsk3NqIdYMBZxiZDIVfYs9XVFtMzSAW
          iM2R2qK0D0V4YW1wbGUgcGFydG5lcoivBBMWCgBXFiEErpiZ6P704EayOlt9xLhl
          GDwNvrMFAms7xycbFIAAAAAABAAObWFudTIsMi41KzEuMTIsMiwyAhsDBQsJCAcC
          AiICBhUKCQgLAgQWAgMBAh4HAheAAAoJEMS4ZRg8Db6zzUQA/A06SmdVj+nb3Une
          FZtSyfzpzlq3S7CP7cfzmCiU3rZeAP4j+jl+aImsMUqTzjYRrbXkJBzLA89vat2B
          8xEQzDEtBbg4BGs7xycSCisGAQQBl1UBBQEBB0AAEYO4cuPMub1GGNozPCg2sXkz
          acobjiZXkdA8mzboQgMBCAeIlAQYFgoAPBYhBK6Ymej+9OBGsjpbfcS4ZRg8Db6z
          BQJrO8cnGxSAAAAAAAQADm1hbnUyLDIuNSsxLjEyLDIsMgIbDAAKCRDEuGUYPA2+
          sw5YAQD+6wIFAfZ7iuIds6XcmEE4UZaqc+6VrC9UxmB14c77mwEA6EpIy4yCOkPg
          58C+RNOBgL1jDVK59cEt3lWpk+Tflg0=
          =/Qgi
          -----END PGP PUBLIC KEY BLOCK-----
