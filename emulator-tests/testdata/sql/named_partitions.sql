-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID1` AS _staged) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}},{"name":"_sluice_3","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-04"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID1` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`day` IS NULL OR T.`day` IS NOT NULL) AND (T.`day` BETWEEN @_sluice_2 AND @_sluice_3) THEN DELETE
WHEN NOT MATCHED AND (S.`day` BETWEEN @_sluice_2 AND @_sluice_3) THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)
