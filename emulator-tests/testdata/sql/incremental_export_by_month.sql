-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(EXTRACT(YEAR FROM CAST(S.`dt` AS TIMESTAMP)) * 12 + EXTRACT(MONTH FROM CAST(S.`dt` AS TIMESTAMP)) - 1, -9223372036854775808) FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID1` AS _staged) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-01"}},{"name":"_sluice_3","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-02-29"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID1` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`dt` IS NULL OR T.`dt` IS NOT NULL) AND (T.`dt` BETWEEN @_sluice_2 AND @_sluice_3) THEN DELETE
WHEN NOT MATCHED AND (S.`dt` BETWEEN @_sluice_2 AND @_sluice_3) THEN INSERT (`v`, `dt`) VALUES (S.`v`, S.`dt`)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID2"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(EXTRACT(YEAR FROM CAST(S.`dt` AS TIMESTAMP)) * 12 + EXTRACT(MONTH FROM CAST(S.`dt` AS TIMESTAMP)) - 1, -9223372036854775808) FROM (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID2` AS _staged) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-02-01"}},{"name":"_sluice_3","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-02-29"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`v`, _staged.`dt` FROM `local.sluice_staging.run_ID2` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`dt` IS NULL OR T.`dt` IS NOT NULL) AND (T.`dt` BETWEEN @_sluice_2 AND @_sluice_3) THEN DELETE
WHEN NOT MATCHED AND (S.`dt` BETWEEN @_sluice_2 AND @_sluice_3) THEN INSERT (`v`, `dt`) VALUES (S.`v`, S.`dt`)
