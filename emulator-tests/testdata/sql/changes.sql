-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT CAST(NULL AS INT64) AS `id`, CAST(NULL AS STRING) AS `shop`, CAST(NULL AS DATE) AS `day`, CAST(NULL AS INT64) AS `ver`, CAST(NULL AS STRING) AS `v`, CAST(NULL AS STRING) AS `op` LIMIT 0)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"},{"name":"op","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged))
UNION ALL
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S
UNION ALL
SELECT DISTINCT 'table', IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) FROM `local.d.t` AS T JOIN (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE (T.`day` IS NULL OR T.`day` IS NOT NULL)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-01"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT * FROM (SELECT * FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) WHERE `_sluice_order` NOT IN (SELECT S.`_sluice_order` FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S JOIN `local.sluice_staging.deleted_ID2` AS T ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL))) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `ver` DESC, `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) AND (T.`day` BETWEEN @_sluice_2 AND @_sluice_2)
WHEN MATCHED AND NOT IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL) AND S.`_sluice_delete` THEN DELETE
WHEN MATCHED AND NOT IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL) THEN UPDATE SET T.`day` = S.`day`, T.`ver` = S.`ver`, T.`v` = S.`v`
WHEN NOT MATCHED AND NOT S.`_sluice_delete` THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
INSERT INTO `local.sluice_staging.deleted_ID2` (`id`, `shop`, `ver`) SELECT `id`, `shop`, `ver` FROM (SELECT * FROM (SELECT * FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) WHERE `_sluice_order` NOT IN (SELECT S.`_sluice_order` FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged)) AS S JOIN `local.sluice_staging.deleted_ID2` AS T ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL))) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `ver` DESC, `_sluice_order` DESC) = 1) WHERE `_sluice_delete`

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID3"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID3"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID4"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"},{"name":"op","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged))
UNION ALL
SELECT DISTINCT 'input', IFNULL(UNIX_DATE(DATE(CAST(S.`day` AS TIMESTAMP))), -9223372036854775808) FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) AS S
UNION ALL
SELECT DISTINCT 'table', IFNULL(UNIX_DATE(DATE(CAST(T.`day` AS TIMESTAMP))), -9223372036854775808) FROM `local.d.t` AS T JOIN (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) AS S ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE (T.`day` IS NULL OR T.`day` IS NOT NULL)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"DATE"},"parameterValue":{"value":"2024-01-02"}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT * FROM (SELECT * FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) WHERE `_sluice_order` NOT IN (SELECT S.`_sluice_order` FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) AS S JOIN `local.sluice_staging.deleted_ID2` AS T ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL))) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `ver` DESC, `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) AND (T.`day` BETWEEN @_sluice_2 AND @_sluice_2)
WHEN MATCHED AND NOT IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL) AND S.`_sluice_delete` THEN DELETE
WHEN MATCHED AND NOT IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL) THEN UPDATE SET T.`day` = S.`day`, T.`ver` = S.`ver`, T.`v` = S.`v`
WHEN NOT MATCHED AND NOT S.`_sluice_delete` THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
INSERT INTO `local.sluice_staging.deleted_ID2` (`id`, `shop`, `ver`) SELECT `id`, `shop`, `ver` FROM (SELECT * FROM (SELECT * FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) WHERE `_sluice_order` NOT IN (SELECT S.`_sluice_order` FROM (SELECT *, IFNULL((op = 'D'), FALSE) AS `_sluice_delete` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`op`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID4` AS _staged)) AS S JOIN `local.sluice_staging.deleted_ID2` AS T ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL)) WHERE IFNULL(S.`ver` < T.`ver`, S.`ver` IS NULL AND T.`ver` IS NOT NULL))) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `ver` DESC, `_sluice_order` DESC) = 1) WHERE `_sluice_delete`

-- {"dryRun":true,"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID5"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"run_id","parameterType":{"type":"STRING"},"parameterValue":{"value":"ID5"}}],"useLegacySql":false}}
INSERT log VALUES (@run_id)
