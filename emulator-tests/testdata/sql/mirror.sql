-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID1"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"},{"name":"_source_id","type":"STRING"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"arrayType":{"type":"STRING"},"type":"ARRAY"},"parameterValue":{}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`v`, _staged.`dt`, _staged.`_source_id` FROM `local.sluice_staging.run_ID1` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`_source_id` IS NULL OR T.`_source_id` IN UNNEST(@_sluice_2)) THEN DELETE
WHEN NOT MATCHED THEN INSERT (`v`, `dt`, `_source_id`) VALUES (S.`v`, S.`dt`, S.`_source_id`)

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"useLegacySql":false}}
SELECT DISTINCT `_source_id` FROM `local.d.t` WHERE TRUE

-- {"load":{"decimalTargetTypes":["NUMERIC","BIGNUMERIC"],"destinationTable":{"datasetId":"sluice_staging","projectId":"local","tableId":"run_ID2"},"parquetOptions":{"enableListInference":true},"schema":{"fields":[{"name":"v","type":"STRING"},{"name":"dt","type":"DATE"},{"name":"_source_id","type":"STRING"}]},"sourceFormat":"PARQUET","sourceUris":["STAGED.parquet"],"writeDisposition":"WRITE_APPEND"}}

-- {"query":{"defaultDataset":{"datasetId":"d","projectId":"local"},"queryParameters":[{"name":"_sluice_2","parameterType":{"arrayType":{"type":"STRING"},"type":"ARRAY"},"parameterValue":{}}],"useLegacySql":false}}
MERGE `local.d.t` AS T
USING (SELECT _staged.`v`, _staged.`dt`, _staged.`_source_id` FROM `local.sluice_staging.run_ID2` AS _staged) AS S
ON FALSE
WHEN NOT MATCHED BY SOURCE AND (T.`_source_id` IS NULL OR T.`_source_id` IN UNNEST(@_sluice_2)) THEN DELETE
WHEN NOT MATCHED THEN INSERT (`v`, `dt`, `_source_id`) VALUES (S.`v`, S.`dt`, S.`_source_id`)
