-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`_sluice_partition` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT *, TIMESTAMP_TRUNC(CAST(`dt` AS TIMESTAMP), DAY) AS `_sluice_partition` FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-01-01 00:00:00+00:00"}},{"name":"_sluice_3","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-01-01 23:59:59.999999+00:00"}},{"name":"_sluice_4","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-02-01 00:00:00+00:00"}},{"name":"_sluice_5","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-02-01 23:59:59.999999+00:00"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT *, TIMESTAMP_TRUNC(CAST(`dt` AS TIMESTAMP), DAY) AS `_sluice_partition` FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`_PARTITIONTIME` IS NULL OR T.`_PARTITIONTIME` IS NOT NULL) AND (T.`_PARTITIONTIME` BETWEEN @_sluice_2 AND @_sluice_3 OR T.`_PARTITIONTIME` BETWEEN @_sluice_4 AND @_sluice_5) THEN DELETE
WHEN NOT MATCHED AND (S.`_sluice_partition` BETWEEN @_sluice_2 AND @_sluice_3 OR S.`_sluice_partition` BETWEEN @_sluice_4 AND @_sluice_5) THEN INSERT (`_PARTITIONTIME`, `v`) VALUES (S.`_sluice_partition`, S.`v`)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID2"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`_sluice_partition` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT *, TIMESTAMP_TRUNC(CAST(`dt` AS TIMESTAMP), DAY) AS `_sluice_partition` FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID2` AS _staged)) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-02-01 00:00:00+00:00"}},{"name":"_sluice_3","parameterType":{"type":"TIMESTAMP"},"parameterValue":{"value":"2024-02-01 23:59:59.999999+00:00"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT *, TIMESTAMP_TRUNC(CAST(`dt` AS TIMESTAMP), DAY) AS `_sluice_partition` FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID2` AS _staged)) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`_PARTITIONTIME` IS NULL OR T.`_PARTITIONTIME` IS NOT NULL) AND (T.`_PARTITIONTIME` BETWEEN @_sluice_2 AND @_sluice_3) THEN DELETE
WHEN NOT MATCHED AND (S.`_sluice_partition` BETWEEN @_sluice_2 AND @_sluice_3) THEN INSERT (`_PARTITIONTIME`, `v`) VALUES (S.`_sluice_partition`, S.`v`)
