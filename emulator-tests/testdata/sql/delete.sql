-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged))
UNION ALL
SELECT DISTINCT 'table', IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) FROM `local.d.t` AS T JOIN (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE (T.`day` IS NULL OR T.`day` IS NOT NULL)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-01"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT * FROM (SELECT *, IFNULL((TRUE), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) AND (T.`day` BETWEEN @_sluice_2 AND @_sluice_2)
WHEN MATCHED AND S.`_sluice_delete` THEN DELETE

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID2"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID2"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID3"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID3` AS _staged))
UNION ALL
SELECT DISTINCT 'table', IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) FROM `local.d.t` AS T JOIN (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID3` AS _staged)) AS S ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE (T.`day` IS NULL OR T.`day` IS NOT NULL)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT * FROM (SELECT *, IFNULL((TRUE), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID3` AS _staged)) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) AND (T.`day` IS NULL AND T.`day` IS NOT NULL)
WHEN MATCHED AND S.`_sluice_delete` THEN DELETE

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID4"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID4"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)
