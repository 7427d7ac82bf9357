-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT COUNTIF(NOT FALSE), CAST(MAX(IF(FALSE, NULL, `ver`)) AS STRING), COUNTIF(FALSE), COUNTIF(FALSE) FROM (SELECT `ver` FROM `local.d.t` WHERE (`ver` IS NOT NULL OR FALSE))

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"INT64"},"parameterValue":{"value":"2"}}],"useLegacySql":false}}
SELECT * FROM `local.d.t` WHERE (`ver` IS NOT NULL AND `ver` <= @_sluice_2 OR `ver` IS NULL)

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged))

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
MERGE `local.d.copy` AS T
USING (SELECT * FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID1` AS _staged) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL))
WHEN MATCHED THEN UPDATE SET T.`day` = S.`day`, T.`ver` = S.`ver`, T.`v` = S.`v`
WHEN NOT MATCHED THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"INT64"},"parameterValue":{"value":"2"}}],"useLegacySql":false}}
SELECT COUNTIF(NOT FALSE), CAST(MAX(IF(FALSE, NULL, `ver`)) AS STRING), COUNTIF(FALSE), COUNTIF(FALSE) FROM (SELECT `ver` FROM `local.d.t` WHERE (`ver` > @_sluice_2 OR FALSE))

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"type":"INT64"},"parameterValue":{"value":"2"}},{"name":"_sluice_3","parameterType":{"type":"INT64"},"parameterValue":{"value":"1"}},{"name":"_sluice_4","parameterType":{"type":"INT64"},"parameterValue":{"value":"5"}}],"useLegacySql":false}}
SELECT * FROM `local.d.t` WHERE `ver` > @_sluice_2 - @_sluice_3 AND `ver` <= @_sluice_4

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID2"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"id","type":"INTEGER"},{"name":"shop","type":"STRING"},{"name":"day","type":"DATE"},{"name":"ver","type":"INTEGER"},{"name":"v","type":"STRING"},{"name":"_sluice_order","type":"INTEGER"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT 'keys', COUNT(*) FROM (SELECT DISTINCT `id`, `shop` FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID2` AS _staged))

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
MERGE `local.d.copy` AS T
USING (SELECT * FROM (SELECT _staged.`id`, _staged.`shop`, _staged.`day`, _staged.`ver`, _staged.`v`, _staged.`_sluice_order` FROM `local.sluice_staging.run_ID2` AS _staged) WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY `id`, `shop` ORDER BY `_sluice_order` DESC) = 1) AS S
ON (T.`id` = S.`id` OR (T.`id` IS NULL AND S.`id` IS NULL)) AND (T.`shop` = S.`shop` OR (T.`shop` IS NULL AND S.`shop` IS NULL))
WHEN MATCHED THEN UPDATE SET T.`day` = S.`day`, T.`ver` = S.`ver`, T.`v` = S.`v`
WHEN NOT MATCHED THEN INSERT (`id`, `shop`, `day`, `ver`, `v`) VALUES (S.`id`, S.`shop`, S.`day`, S.`ver`, S.`v`)
