-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID1` AS _staged) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}}],"useLegacySql":false}}
SELECT part FROM (SELECT IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) AS part, COUNT(*) AS n, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(S.`id` AS `id`, S.`shop` AS `shop`, S.`day` AS `day`, S.`ver` AS `ver`, S.`v` AS `v`))) AS NUMERIC)) AS sum
FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID1` AS _staged) AS S WHERE TRUE GROUP BY 1
EXCEPT DISTINCT
SELECT IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) AS part, COUNT(*) AS n, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(T.`id` AS `id`, T.`shop` AS `shop`, T.`day` AS `day`, T.`ver` AS `ver`, T.`v` AS `v`))) AS NUMERIC)) AS sum
FROM `local.d.t` AS T WHERE (T.`day` IS NULL OR T.`day` BETWEEN @_sluice_2 AND @_sluice_2) GROUP BY 1) ORDER BY part

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID1` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`day` IS NULL OR T.`day` IS NOT NULL) AND (T.`day` IS NULL OR T.`day` BETWEEN @_sluice_2 AND @_sluice_2) THEN DELETE
WHEN NOT MATCHED AND (S.`day` IS NULL OR S.`day` BETWEEN @_sluice_2 AND @_sluice_2) THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID2"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID2"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID3"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID3` AS _staged) AS S

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}},{"name":"_sluice_3","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-03"}}],"useLegacySql":false}}
SELECT part FROM (SELECT IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) AS part, COUNT(*) AS n, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(S.`id` AS `id`, S.`shop` AS `shop`, S.`day` AS `day`, S.`ver` AS `ver`, S.`v` AS `v`))) AS NUMERIC)) AS sum
FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID3` AS _staged) AS S WHERE TRUE GROUP BY 1
EXCEPT DISTINCT
SELECT IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) AS part, COUNT(*) AS n, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(T.`id` AS `id`, T.`shop` AS `shop`, T.`day` AS `day`, T.`ver` AS `ver`, T.`v` AS `v`))) AS NUMERIC)) AS sum
FROM `local.d.t` AS T WHERE (T.`day` BETWEEN @_sluice_2 AND @_sluice_3) GROUP BY 1) ORDER BY part

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}},{"name":"_sluice_3","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-03"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v` FROM `local.sluice_staging.run_ID3` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`day` IS NULL OR T.`day` IS NOT NULL) AND (T.`day` BETWEEN @_sluice_2 AND @_sluice_3) THEN DELETE
WHEN NOT MATCHED AND (S.`day` BETWEEN @_sluice_2 AND @_sluice_3) THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID4"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID4"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)
