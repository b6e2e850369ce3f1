# What Gluten's Velox backend runs natively. Comments name the classes in Gluten's source that decide it.
# Of the rules that name a thing and whose conditions hold, the last one decides; "*" covers other names.
name: velox
gluten: 1.7.0-SNAPSHOT+02bc4f6e
method: task-time
assumed_gain: 0.3 # the constant of Gluten's Qualification Tool; nothing here measures it
recommend_at: 0.7

# A run is native when an engine's operator ran in it; jars and settings prove nothing. Engines share some
# names, so the first listed of those that ran names the run.
engines:
  - {name: Photon, prefixes: [Photon]}
  - {name: RAPIDS, prefixes: [Gpu, Execute Gpu]}
  - {name: Comet, prefixes: [Comet]}
  - {name: OmniRuntime, prefixes: [OmniColumnar]}
  - {name: Gazelle, prefixes: [ColumnarConditionProject, ColumnarHashAggregate, ArrowColumnarToRow]}
  - name: Gluten
    prefixes: [Velox, RowToVelox, CHNativeColumnarToRow, ColumnarExchange, ColumnarBroadcastExchange]
    suffixes: [Transformer]
  - {name: Auron, prefixes: [Native, ConvertToNative]} # formerly Blaze

settings:
  # FallbackOnANSIMode
  - {names: [ANSI mode], verdict: unsupported, since_spark: "4.0", why: &ansi "Gluten runs a whole query on the JVM when spark.sql.ansi.enabled is true, as it is by default since Spark 4"}
  - {names: [ANSI mode], verdict: unsupported, setting: spark.sql.ansi.enabled=true, why: *ansi}
  - names: [ANSI mode]
    verdict: supported
    setting: spark.gluten.sql.ansiFallback.enabled=false
    caveat: ANSI fallback is switched off, so native operators may skip ANSI checks.
  - {names: [ANSI mode], verdict: supported, setting: spark.sql.ansi.enabled=false}
  # Gluten's documents only; no validator checks this.
  - names: [Case-sensitive mode]
    verdict: unsure
    setting: spark.sql.caseSensitive=true
    why: Gluten may give wrong results when spark.sql.caseSensitive is true
  # The profiles of pom.xml
  - {names: [Spark version], verdict: supported, before_spark: "3.3", caveat: &spark "Gluten is built for Spark 3.3 to 4.1 only."}
  - {names: [Spark version], verdict: supported, since_spark: "4.2", caveat: *spark}

shapes:
  # Validators.FallbackComplexExpressions
  - {names: [Deeply nested expression], verdict: unsupported, kind: function, why: "an operator falls back beyond 50 levels (spark.gluten.sql.columnar.fallback.expressions.threshold)"}
  # VeloxBackendSettings.supportWindowExec
  - {names: [RANGE frame on a descending or fractional key], verdict: unsupported, kind: operator, why: literal bounds need an ascending integer or date key}
  # SubstraitToVeloxPlanValidator.validateRegexExpr
  - {names: [Regular expression from a column], verdict: unsupported, kind: function, why: the native validator takes only literal patterns}
  - {names: [Regular expression that RE2 refuses], verdict: unsupported, kind: function, why: "Velox uses RE2, which lacks backreferences, possessive repeats, nested classes and some of Java's escapes"}
  # ExpressionConverter and RewriteIn
  - {names: [IN list with a column], verdict: unsure, kind: function, why: "outside filters only lists of literals are native, and a literal such as Brand#12 prints like a column"}
  # Limits of the log
  - {names: [Truncated expression list], verdict: unsure, why: Spark logged only the first expressions; raise spark.sql.debug.maxToStringFields}
  - {names: [Truncated scan schema], verdict: unsure, why: Spark logged only the first columns; raise spark.sql.maxMetadataStringLength}
  - {names: [Stage outside the logged plan], verdict: unsure, why: "no operator of the query's last plan reported from it: its tasks failed, or the plan was replaced or lost"}
  - {names: [Write outside the logged plan], verdict: unsure, kind: write, why: "a stage wrote records through no logged operator, as Delta's writes do"}

operators:
  # OffloadOthers, OffloadJoin and OffloadExchange, with CollectLimitTransformerRule and CollectTailTransformerRule
  - {names: ["*"], verdict: unsupported, why: Gluten has no native form of it}
  # The expressions of these are judged too.
  - verdict: supported
    names: [BroadcastHashJoin, BroadcastNestedLoopJoin, CartesianProduct, Coalesce, CollectLimit, CollectTail, Exchange,
      Expand, Filter, Generate, GlobalLimit, HashAggregate, LocalLimit, ObjectHashAggregate, Project, Range,
      ShuffledHashJoin, Sort, SortAggregate, SortMergeJoin, TakeOrderedAndProject, Union, Window, WindowGroupLimit]
  - verdict: neutral
    names: [AdaptiveSparkPlan, AQEShuffleRead, BroadcastExchange, ColumnarToRow, CommandResult, CustomShuffleReader,
      ResultQueryStage, ReusedExchange, RowToColumnar, Subquery, SubqueryAdaptiveBroadcast, SubqueryBroadcast, WriteFiles]
  # BroadcastNestedLoopJoinExecTransformer.validateJoinTypeAndBuildSide
  - names: [BroadcastNestedLoopJoin]
    verdict: unsure
    containing: ["BuildLeft, FullOuter", "BuildRight, FullOuter"]
    as: Full nested-loop join without a condition
    why: some revisions of Gluten take it and others do not
  - names: [BroadcastNestedLoopJoin]
    verdict: unsupported
    containing: ["BuildLeft, FullOuter, ", "BuildRight, FullOuter, ", "BuildLeft, LeftOuter", "BuildRight, RightOuter"]
    as: Outer nested-loop join
    why: it falls back if it is a full outer join or broadcasts its preserved side
  - names: [BroadcastNestedLoopJoin]
    verdict: unsupported
    containing: ["BuildLeft, LeftSemi", "BuildRight, LeftSemi", "BuildLeft, LeftAnti", "BuildRight, LeftAnti", "BuildLeft, ExistenceJoin"]
    as: Semi or anti nested-loop join
    why: semi and anti joins fall back, as does an existence join that broadcasts its left side
  # VeloxBackendSettings.supportWindowExec
  - names: [Window]
    verdict: unsupported
    containing: ["approx_count_distinct("]
    as: approx_count_distinct over a window
    why: it is native as an aggregate only
  # Validators.FallbackByUserOptions and GlutenConfig
  - {names: [Sample], verdict: unsupported, why: "off by default (spark.gluten.sql.columnarSampleEnabled), and never native with replacement"}
  - {names: [Sample], verdict: supported, setting: spark.gluten.sql.columnarSampleEnabled=true, containing: [", false, "]}
  - {names: [InMemoryTableScan], verdict: unsupported, kind: scan, as: Scan of cached data, why: the columnar cache is off by default (spark.gluten.sql.columnar.tableCache)}
  - {names: [InMemoryTableScan], verdict: supported, setting: spark.gluten.sql.columnar.tableCache=true}
  - {names: [LocalTableScan], verdict: unsupported, kind: scan, as: Scan of local rows, why: rows from the driver have no native scan}
  - names: [AggregateInPandas, ArrowEvalPython, BatchEvalPython, BatchEvalPythonUDTF, FlatMapCoGroupsInPandas,
      FlatMapGroupsInPandas, MapInArrow, MapInPandas, PythonMapInArrow, WindowInPandas]
    verdict: unsupported
    kind: udf
    as: Python UDF
    why: Python code is not sped up
  - names: [AppendColumns, AppendColumnsWithObject, CoGroup, DeserializeToObject, MapElements, MapGroups, MapPartitions,
      SerializeFromObject]
    verdict: unsupported
    kind: udf
    as: Dataset lambda
    why: &lambda code on JVM objects stays on the JVM
  - names: [EventTimeWatermark, FlatMapGroupsWithState, SessionWindowStateStoreRestore, SessionWindowStateStoreSave,
      StateStoreRestore, StateStoreSave, StreamingDeduplicate, StreamingSymmetricHashJoin]
    verdict: unsupported
    as: Stateful streaming
    why: Gluten has no native form of its operators
  - {names: [Filter], verdict: unsupported, containing: ["$$Lambda", "$$anonfun", "<function1>"], kind: udf, as: Dataset lambda, why: *lambda}
  # Validators.FallbackByUserOptions
  - {names: [BroadcastHashJoin, BroadcastNestedLoopJoin], setting: spark.gluten.sql.columnar.broadcastJoin=false, <<: &off {verdict: unsupported, kind: setting, as: "{} switched off", why: a spark.gluten.sql.columnar setting keeps it on the JVM}}
  - {names: [Coalesce], setting: spark.gluten.sql.columnar.coalesce=false, <<: *off}
  - {names: [Exchange, TakeOrderedAndProject], setting: spark.gluten.sql.columnar.shuffle=false, <<: *off}
  - {names: [Expand], setting: spark.gluten.sql.columnar.expand=false, <<: *off}
  - {names: [Filter], setting: spark.gluten.sql.columnar.filter=false, <<: *off}
  - {names: [Generate], setting: spark.gluten.sql.columnar.generate=false, <<: *off}
  - {names: [GlobalLimit, LocalLimit], setting: spark.gluten.sql.columnar.limit=false, <<: *off}
  - {names: [HashAggregate, ObjectHashAggregate, SortAggregate], setting: spark.gluten.sql.columnar.hashagg=false, <<: *off}
  - {names: [Project, TakeOrderedAndProject], setting: spark.gluten.sql.columnar.project=false, <<: *off}
  - {names: [ShuffledHashJoin], setting: spark.gluten.sql.columnar.shuffledHashJoin=false, <<: *off}
  - {names: [Sort, TakeOrderedAndProject], setting: spark.gluten.sql.columnar.sort=false, <<: *off}
  - {names: [SortAggregate], setting: spark.gluten.sql.columnar.force.hashagg=false, <<: *off}
  - {names: [TakeOrderedAndProject], setting: spark.gluten.sql.columnar.takeOrderedAndProject=false, <<: *off}
  - {names: [Union], setting: spark.gluten.sql.columnar.union=false, <<: *off}
  - {names: [Window], setting: spark.gluten.sql.columnar.window=false, <<: *off}
  - {names: [WindowGroupLimit], setting: spark.gluten.sql.columnar.window.group.limit=false, <<: *off}

# The first match names a scan's table format. Its rules apply before those of the file format.
sources:
  - {name: hudi, containing: [HoodieFileIndex, HoodieIncrementalFileIndex, HoodieCDCFileIndex, org.apache.hudi., MergeOnReadSnapshotRelation, MergeOnReadIncrementalRelation]}
  - {name: delta, containing: [PreparedDeltaFileIndex, TahoeLogFileIndex, TahoeBatchFileIndex]}
  - {name: iceberg, containing: [" (branch=", " [filters=", "IcebergScan("]}
  - {name: paimon, containing: [PaimonScan, org.apache.paimon.]}

scans:
  # VeloxBackendSettings.validateScanExec
  - {names: ["*"], verdict: unsupported, why: Gluten has no native reader for it}
  - {names: [BatchScan], verdict: unsupported, as: Scan of a v2 source, why: "of v2 sources only Parquet, ORC, Iceberg and Paimon are native"}
  - {names: [MicroBatchScan, ContinuousScan], verdict: unsupported, as: Scan of a stream, why: Gluten has no native reader for it}
  - {names: [ExistingRDD], verdict: unsupported, as: Scan of an RDD, why: only Gluten's ClickHouse backend takes RDD input}
  - {names: [JDBCRelation], verdict: unsupported, as: Scan of jdbc, why: Gluten has no native reader for it}
  - {names: [parquet, hoodie-parquet], verdict: supported}
  - {names: [parquet], verdict: unsupported, setting: spark.sql.parquet.mergeSchema=true, as: Scan of parquet with mergeSchema, why: the native reader does not merge schemas}
  - names: [orc]
    verdict: supported
    refuses: [timestamp, char, array of struct, array of array, map with struct keys, map with array values]
    outermost: true
    why: the native ORC reader refuses this type
  - {names: [csv], verdict: unsupported, why: the native reader is off by default (spark.gluten.sql.native.arrow.reader.enabled)}
  - {names: [csv], verdict: unsure, setting: spark.gluten.sql.native.arrow.reader.enabled=true, as: Scan of csv with unknown options, why: the native reader needs a header row and default options}
  - {names: [hive], verdict: unsupported, as: Scan of a Hive table in another format, why: only Parquet and ORC tables are native}
  - {names: [hive], verdict: supported, containing: [ParquetHiveSerDe, OrcSerde], caveat: The column types of Hive table scans are not in the plan and were not checked.}

  # DeltaScanTransformer
  - {names: [delta], verdict: supported, caveat: Delta scans need Gluten's Delta module.}
  - {names: [delta], verdict: unsupported, containing: [__delta_internal_is_row_deleted, __delta_internal_row_index], as: Scan of Delta with deletion vectors, why: the native scan does not apply them}

  # IcebergScanTransformer
  - names: [iceberg]
    verdict: supported
    caveat: "Iceberg scans need Gluten's Iceberg module, and fall back on what plans do not show: Avro files, renamed columns, uuid and fixed types, and the deletion vectors of format 3."
  - {names: [iceberg], verdict: unsupported, metric: number of equality delete files, as: Scan of Iceberg with equality deletes, why: only position deletes are native}
  - names: [iceberg]
    verdict: unsupported
    containing: ["[_file#", " _file#", "[_pos#", " _pos#", "[_spec_id#", " _spec_id#", "[_partition#", " _partition#", "[_deleted#", " _deleted#",
      ".files[", ".data_files[", ".delete_files[", ".all_files[", ".all_data_files[", ".all_delete_files[", ".entries[", ".all_entries[",
      ".manifests[", ".all_manifests[", ".snapshots[", ".partitions[", ".position_deletes[", ".metadata_log_entries["]
    as: Scan of Iceberg metadata
    why: metadata tables and columns fall back

  # Gluten's documents only
  - {names: [paimon], verdict: unsure, as: Scan of Paimon, why: "only tables without a primary key are native, and plans do not show keys"}

  # HudiScanTransformer
  - {names: [hudi], verdict: unsupported, as: Scan of Hudi through a relation, why: only copy-on-write file scans are native}
  - {names: [hudi], verdict: supported, containing: ["Format: Hoodie-Parquet,", "Format: Parquet,"], caveat: Hudi scans need Gluten's Hudi module.}
  - names: [hudi]
    verdict: unsupported
    containing: ["Format: Hoodie-Parquet,", "Format: Parquet,"]
    matching: '[<,]_hoodie\w*:'
    as: Scan of Hudi's meta columns
    why: the native scan refuses columns that begin with _hoodie, which SELECT * reads too
  - {names: [hudi], verdict: unsupported, containing: [MergeOnRead], as: Scan of Hudi merge-on-read, why: log files are merged on the JVM}
  - names: [hudi]
    verdict: unsupported
    containing: ["Format: HoodieFileGroupReader"]
    as: Scan of Hudi through the file-group reader
    why: "Gluten takes only Hudi's older Parquet file format, so this reader falls back for both table types"

  # Validators.FallbackByUserOptions
  - {names: [parquet, hoodie-parquet, orc], containing: ["FileScan "], setting: spark.gluten.sql.columnar.filescan=false, as: File scans switched off, <<: *off}
  - {names: [parquet, orc, iceberg], containing: [BatchScan], setting: spark.gluten.sql.columnar.batchscan=false, as: V2 scans switched off, <<: *off}
  - {names: [hive], setting: spark.gluten.sql.columnar.hivetablescan=false, as: Hive scans switched off, <<: *off}

writes:
  # VeloxBackendSettings.supportWriteFilesExec
  - {names: [&insert Execute InsertIntoHadoopFsRelationCommand], verdict: unsupported, as: Write of another format, why: &parquet only Parquet writes are native}
  - {names: [*insert], verdict: unsupported, containing: [", JSON, "], as: Write of json, why: *parquet}
  - {names: [*insert], verdict: unsupported, containing: [", CSV, "], as: Write of csv, why: *parquet}
  - {names: [*insert], verdict: unsupported, containing: [", ORC, "], as: Write of orc, why: *parquet}
  - &native
    names: [*insert]
    verdict: supported
    containing: [", Parquet, "]
    refuses: [struct, interval year to month]
    why: the native writer refuses this type, and a written column has the name of a scanned one that has it
    caveat: "Parquet writes fall back on some types of column, such as structs, and plans do not show the written types."
  - {names: [&hive Execute InsertIntoHiveTable], verdict: unsupported, as: Write of a Hive table in another format, why: *parquet}
  - {names: [*hive], containing: [ParquetHiveSerDe], refuses: &flat [struct, array, map, interval year to month], <<: *native}
  # VeloxBackendSettings.enableNativeWriteFiles and supportNativeWrite, and SparkShims.enableNativeWriteFilesByDefault
  - &early
    names: [*insert]
    verdict: unsupported
    containing: [", Parquet, "]
    before_spark: "3.4"
    as: Write before Spark 3.4
    why: the native writer is off by default there (spark.gluten.sql.native.writer.enabled)
  - {names: [*hive], containing: [ParquetHiveSerDe], <<: *early}
  - {before_spark: "3.4", setting: &writer spark.gluten.sql.native.writer.enabled=true, refuses: *flat, <<: *native}
  - {names: [*hive], containing: [ParquetHiveSerDe], before_spark: "3.4", setting: *writer, refuses: *flat, <<: *native}
  - {names: [*insert], verdict: unsupported, before_spark: "3.4", containing: ["], Parquet, "], as: Write to dynamic partitions, why: it is native since Spark 3.4}
  # VeloxBackendSettings.supportWriteFilesExec
  - {names: [*insert], verdict: unsupported, containing: [" buckets, bucket columns"], as: Write of buckets, why: only Hive's way of bucketing is native}
  - names: [*insert]
    verdict: unsure
    since_spark: "3.4"
    containing: &bucketed [__hive_compatible_bucketed_table_insertion__=true]
    matching: ', Parquet, '
    as: Write of Hive buckets without partitions
    why: some revisions of Gluten take it and others do not
  - {since_spark: "3.4", containing: *bucketed, matching: '\], \d+ buckets, .*, Parquet, ', <<: *native}
  - {names: [*insert, *hive], verdict: unsupported, setting: spark.sql.files.maxRecordsPerFile!=0, as: Write with maxRecordsPerFile, why: &records the native writer does not split files by rows}
  - {names: [*insert], verdict: unsupported, containing: [maxRecordsPerFile, maxrecordsperfile], matching: '(?i)maxRecordsPerFile(=| -> )[1-9]', as: Write with maxRecordsPerFile, why: *records}
  - {names: [*insert], matching: 'compression(=| -> )(?i:brotli|lzo|lz4_?raw)', <<: &codec {verdict: unsupported, containing: [", Parquet, "], as: "Write with brotli, lzo or lz4_raw", why: the native writer lacks these codecs}}
  - {names: [*insert], setting: spark.sql.parquet.compression.codec=brotli, <<: *codec}
  - {names: [*insert], setting: spark.sql.parquet.compression.codec=lzo, <<: *codec}
  - {names: [*insert], setting: spark.sql.parquet.compression.codec=lz4raw, <<: *codec}
  - {names: [*insert], setting: spark.sql.parquet.compression.codec=lz4_raw, <<: *codec}
  - {names: [*insert, *hive], verdict: unsupported, setting: spark.gluten.sql.native.writer.enabled=false, kind: setting, as: Native writer switched off, why: spark.gluten.sql.native.writer.enabled is false}
  # Since Spark 3.4 these only wrap an insert, which is a query of its own.
  - {names: &create [Execute CreateDataSourceTableAsSelectCommand, Execute CreateHiveTableAsSelectCommand], verdict: unsupported, as: Write by CREATE TABLE AS SELECT, why: it is native since Spark 3.4}
  - {names: *create, verdict: neutral, since_spark: "3.4"}
  - {names: [Execute SaveIntoDataSourceCommand, AppendDataExecV1, OverwriteByExpressionExecV1], verdict: unsupported, as: Write through a v1 data source, why: "the source (Hudi, JDBC and the like) writes rows itself, and the plan of its input is not logged"}
  - names: [Execute InsertIntoHoodieTableCommand, Execute MergeIntoHoodieTableCommand, Execute UpdateHoodieTableCommand,
      Execute DeleteHoodieTableCommand, Execute CreateHoodieTableAsSelectCommand]
    verdict: unsupported
    as: Write of Hudi
    why: Gluten only reads Hudi
  - {names: &v2 [AppendData, OverwriteByExpression, OverwritePartitionsDynamic, ReplaceData, WriteDelta, WriteToDataSourceV2], verdict: unsupported, as: Write through a v2 data source, why: only Iceberg's Parquet writer is native}
  - {names: *v2, verdict: neutral, containing: [NoopWrite]}
  # VeloxBackendSettings.supportAppendDataExec and its siblings
  - names: [AppendData, OverwriteByExpression, OverwritePartitionsDynamic, ReplaceData]
    verdict: unsure
    containing: ["format=PARQUET)"]
    as: Write of Iceberg
    why: it is native only where Gluten has its enhanced features on

types:
  # VeloxValidatorApi.validateSchema
  - {names: ["*"], verdict: unsure, why: these rules do not know it}
  - verdict: supported
    names: [array, bigint, binary, boolean, char, date, decimal, double, float, int, interval year to month, map, "null",
      smallint, string, struct, timestamp, tinyint, varchar, void]
  - {names: [interval, interval day to second, timestamp_ntz, variant, vector, matrix], verdict: unsupported, why: Gluten's validator refuses it}

functions:
  # ExpressionMappings and the shims name what Gluten translates. Whether Velox then has the function
  # follows Gluten's function lists, which it generates from the fallbacks in Spark's own tests.
  - {names: ["*"], verdict: unsupported, kind: udf, as: "UDF or unlisted function {}", why: "not among Gluten's functions: a registered UDF, or a built-in that it does not know"}
  - {names: [UDF], verdict: unsupported, kind: udf, as: Scala or Java UDF, why: it stays on the JVM}
  - {names: [HiveSimpleUDF, HiveGenericUDF, HiveGenericUDTF], verdict: unsupported, kind: udf, as: "Hive UDF {}", why: it stays on the JVM unless a native library supplies the class}
  - verdict: supported
    names: [abs, acos, acosh, add_months, aggregate, and, any, any_value, approx_count_distinct, array, array_agg,
      array_append, array_compact, array_contains, array_distinct, array_except, array_insert, array_intersect,
      array_join, array_max, array_min, array_position, array_prepend, array_remove, array_repeat, array_size,
      array_sort, array_union, arrays_overlap, arrays_zip, ascii, asin, asinh, assert_true, assertnotnull, atan, atan2,
      atanh, atleastnnonnulls, avg, base64, between, bigint, bin, binary, bit_and, bit_count, bit_get, bit_length,
      bit_or, bit_xor, bloom_filter_agg, bool_and, bool_or, boolean, btrim, cardinality, case, cast, cbrt, ceil,
      ceiling, char, char_length, character_length, checkoverflow, chr, coalesce, collect_list, collect_set, concat,
      concat_ws, contains, conv, corr, cos, cosh, cot, count, count_if, covar_pop, covar_samp, crc32, csc, cume_dist,
      date, date_add, date_diff, date_format, date_from_unix_date, date_sub, date_trunc, dateadd, datediff, day,
      dayofmonth, dayofweek, dayofyear, decimal, degrees, dense_rank, div, double, e, element_at, endswith, equal_null,
      every, exists, exp, explode, explode_outer, expm1, extract, factorial, filter, find_in_set, first, first_value,
      flatten, float, floor, forall, from_json, from_unixtime, from_utc_timestamp, get, get_json_object, getbit,
      gettimestamp, greatest, grouping, grouping_id, hash, hex, hour, hypot, if, ifnull, ilike, in, initcap, inline,
      inline_outer, instr, int, isnan, isnotnull, isnull, json_array_length, json_object_keys, json_tuple,
      knownfloatingpointnormalized, knownnotnull, kurtosis, lag, last, last_day, last_value, lcase, lead, least, left,
      len, length, levenshtein, like, locate, log, log10, log1p, log2, lower, lpad, ltrim, luhn_check, make_date,
      make_timestamp, make_ym_interval, makedecimal, map, map_concat, map_contains_key, map_entries, map_filter,
      map_keys, map_values, map_zip_with, mask, max, max_by, md5, mean, might_contain, min, min_by, minute, mod, month,
      months_between, named_struct, nanvl, negative, next_day, normalizenanandzero, not, nth_value, ntile, nullif, nvl,
      nvl2, or, overlay, percent_rank, pi, pmod, posexplode, posexplode_outer, position, positive, pow, power,
      precisetimestampconversion, promote_precision, quarter, raise_error, rand, random, rank, reduce, regexp,
      regexp_extract, regexp_extract_all, regexp_like, regexp_replace, regr_avgx, regr_avgy, regr_count, regr_intercept,
      regr_r2, regr_slope, regr_sxx, regr_sxy, regr_syy, repeat, replace, reverse, right, rint, rlike, round,
      row_number, rpad, rtrim, sec, second, sha, sha1, sha2, shiftleft, shiftright, shuffle, sign, signum, sinh, size,
      skewness, slice, smallint, some, sort_array, soundex, spark_partition_id, split, sqrt, stack, startswith, std,
      stddev, stddev_pop, stddev_samp, str_to_map, string, struct, substr, substring, substring_index, sum, timestamp,
      timestamp_micros, timestamp_millis, timestamp_seconds, tinyint, to_json, to_unix_timestamp, to_utc_timestamp,
      transform, transform_keys, transform_values, translate, trim, trunc, try_add, try_avg, ucase,
      unbase64, unhex, unix_date, unix_micros, unix_millis, unix_seconds, unix_timestamp, unscaledvalue, upper,
      url_decode, url_encode, uuid, var_pop, var_samp, variance, version, weekday, weekofyear, when, width_bucket,
      xxhash64, year, zip_with]
  # Other spellings of supported functions, and parts of expressions that print like calls.
  - verdict: supported
    names: [ansi_cast, Base64.encode, ExpressionImplUtils.isLuhnNumber, regrreplacement, static_invoke, UrlCodec.decode, UrlCodec.encode,
      currentrow$, dynamicpruningexpression, empty2null, ExistenceJoin, hashpartitioning, lambdafunction, rangepartitioning,
      specifiedwindowframe, unboundedfollowing$, unboundedpreceding$, windowspecdefinition, ArrayBuffer, List, Some, Vector]
  # ExpressionConverter and the shims
  - verdict: supported
    names: [JsonExpressionUtils.jsonObjectKeys, JsonExpressionUtils.lengthOfJsonArray, knownnotcontainsnull, knownnullable,
      timestampadd, timestampdiff]
  - names: [CharVarcharCodegenUtils.charTypeWriteSideCheck, CharVarcharCodegenUtils.readSidePadding, CharVarcharCodegenUtils.varcharTypeWriteSideCheck]
    verdict: supported
    caveat: "Scans of ORC tables with char(n) columns fall back, and plans show those columns as strings."
  - {names: [toprettystring, try_cast], verdict: unsure, why: whether Velox takes it was not established}
  - {names: [try_cast], verdict: supported, since_spark: "3.4"} # a mode of Cast from then on
  # PushDownInputFileExpression
  - {names: [input_file_block_length, input_file_block_start, input_file_name], verdict: supported}
  - verdict: unsupported
    why: &unmarked Gluten's function list does not mark it as supported
    names: [aes_decrypt, aes_encrypt, approx_percentile, bitmap_bit_position, bitmap_bucket_number,
      bitmap_construct_agg, bitmap_count, bitmap_or_agg, bround, convert_timezone, count_min_sketch, curdate,
      current_catalog, current_database, current_date, current_schema, current_timestamp, current_timezone,
      current_user, date_part, datepart, decode, elt, encode, format_number, format_string, from_csv, histogram_numeric,
      hll_sketch_agg, hll_sketch_estimate, hll_union, hll_union_agg,
      java_method, ln, localtimestamp, make_dt_interval, make_interval, make_timestamp_ltz,
      make_timestamp_ntz, map_from_arrays, map_from_entries, median, mode, monotonically_increasing_id, now,
      octet_length, parse_url, percentile, percentile_approx, printf, radians, randn, reflect, regexp_count,
      regexp_instr, regexp_substr, schema_of_csv, schema_of_json, sentences, sequence, session_window,
      shiftrightunsigned, sin, space, split_part, tan, tanh, to_binary, to_char, to_csv, to_date, to_number,
      to_timestamp, to_timestamp_ltz, to_timestamp_ntz, to_varchar, try_aes_decrypt, try_divide, try_element_at,
      try_multiply, try_subtract, try_to_binary, try_to_number, try_to_timestamp, typeof, user, window, window_time,
      xpath, xpath_boolean, xpath_double, xpath_float, xpath_int, xpath_long, xpath_number, xpath_short, xpath_string]
  - verdict: unsupported
    why: *unmarked
    names: [BitmapExpressionUtils.bitmapBitPosition, BitmapExpressionUtils.bitmapBucketNumber, BitmapExpressionUtils.bitmapCount,
      ByteArray.lpad, ByteArray.rpad, Encode.encode, StringDecode.decode, ExpressionImplUtils.aesDecrypt, ExpressionImplUtils.aesEncrypt, pivotfirst, replicaterows]
  # HashAggregateExecBaseTransformer.checkAggFuncModeSupport
  - {names: [try_sum], verdict: unsupported, why: Gluten's aggregates refuse it}
  # SubstraitToVeloxPlanValidator: kBlackList, validateRound and validateRegexExpr
  - {names: [stringsplitsql], verdict: unsupported, as: Function split_part, why: the native validator denies it}
  - {names: [round], verdict: unsupported, matching: ', -\d+\)$', as: Function round with a negative scale, why: the native validator denies it}
  - names: [regexp, regexp_extract, regexp_extract_all, regexp_like, regexp_replace, rlike, split]
    verdict: unsupported
    containing: ["(?=", "(?!", "(?<=", "(?<!"]
    as: Regular expression with lookaround
    why: Velox uses RE2, which has neither lookahead nor lookbehind
  # VeloxSparkPlanExecApi and ExpressionConverter
  - names: [filter, transform]
    verdict: unsupported
    matching: ', lambda \w+#\d+L?, lambda \w+#\d+, false\)\)$'
    as: Function {} with an index
    why: only lambdas of the element alone are native
  - {names: [tryeval], verdict: unsupported, as: Function try_* other than arithmetic, why: only integer arithmetic is native in its try form}
  - {names: [tryeval], verdict: supported, matching: '^tryeval\(\('}
  - {names: [unbase64], verdict: unsupported, matching: ', true\)$', as: Function to_binary from base64, why: the form of unbase64 that fails on bad input is not native}
  - {names: [Base64.encode], verdict: unsupported, setting: spark.sql.chunkBase64String.enabled=false, as: Function base64 without chunks, why: only its chunked output is native}
  - {names: [str_to_map, transform_keys], verdict: unsupported, setting: spark.sql.mapKeyDedupPolicy=LAST_WIN, why: it is native only when duplicate keys raise an error}
  - {names: [from_json], before_spark: "3.4", <<: &partial {verdict: unsupported, as: "Function {} without partial results", why: "it needs spark.sql.json.enablePartialResults, which came with Spark 3.4"}}
  - {names: [from_json], setting: spark.sql.json.enablePartialResults=false, <<: *partial}
  - {names: [from_json], verdict: unsupported, setting: spark.sql.caseSensitive=true, as: "Function {} in case-sensitive mode", why: it is native only when case is ignored}
  - {names: [from_json], verdict: unsupported, containing: ["StructField(_corrupt_record,"], as: "Function {} with a corrupt-record column", why: the native parser does not fill it}
  - {names: [from_json], verdict: unsupported, containing: ["), ("], as: "Function {} with options", why: &options only its default options are native}
  - {names: [to_json], verdict: unsupported, containing: ["to_json(("], as: "Function {} with options", why: *options}
  # Spark 4 prints some functions as calls on an evaluator object, of which Gluten takes only that of to_json.
  - {names: [invoke], verdict: unsupported, as: Function run by a JVM object, why: "Spark calls a method of an object, as for parse_url and xpath"}
  - {names: [invoke], verdict: unsupported, matching: '^invoke\(StructsToJsonEvaluator\(', as: Function to_json with options, why: *options}
  - {names: [invoke], verdict: supported, matching: '^invoke\(StructsToJsonEvaluator\(Map\(\)'}
