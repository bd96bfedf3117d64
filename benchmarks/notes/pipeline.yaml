# Fictional notes, with questions on them. A model wrote and labelled these.
- kind: architecture
  text: "Data moves through three layers: `raw` is an untouched copy of the source, `staging` is typed and deduplicated, and `marts` is what analysts query."
  questions: ["how is the warehouse organised"]
- kind: decision
  text: "Jobs are scheduled with cron on the ingest box until there are enough of them to justify more."
  id: orch-1
- kind: decision
  text: "The warehouse is ClickHouse, chosen over BigQuery because a fixed monthly bill was easier to get approved."
  questions: ["why didn't we go with bigquery"]
- kind: fact
  text: "Raw events are retained for 180 days."
  id: ret-1
- kind: convention
  text: "Timestamp columns end in `_at` and are always UTC, while calendar dates end in `_on`."
  questions: ["timestamp column naming"]
- kind: log
  text: "Stood up the warehouse, loaded a week of raw events and scheduled the first nightly job."
- kind: tool
  text: "The project is on Python 3.10."
  id: py-1
- kind: decision
  text: "CRM data is pulled in by the Siphonly connector every six hours."
  id: crm-1
- kind: architecture
  text: "Changes in the orders database are captured by Debezium from the Postgres write-ahead log and published to Kafka."
  questions: ["orders cdc"]
- kind: constraint
  text: "Email addresses and phone numbers are hashed with a keyed HMAC before they leave `raw`, and no mart may hold them in clear text."
  questions: ["how do we protect personal information"]
- kind: tool
  text: "Install dependencies with `poetry install`."
  id: deps-1
- kind: fact
  text: "The daily marts must be ready by 08:00 UTC."
  id: sla-1
- kind: log
  text: "Connected the CRM source, wrote staging models for accounts and checked the hashing on contact emails."
- kind: lesson
  text: "An idle replication slot made the orders database keep its WAL until the disk filled, so the connector now writes a heartbeat every minute."
  questions: ["what made the source postgres run out of space"]
- kind: convention
  text: "Each job overwrites a whole date partition instead of appending, so running it twice gives the same result."
  questions: ["is it safe to rerun a failed task"]
- kind: decision
  text: "Dashboards are built in Metabase."
  id: bi-1
- kind: fact
  text: "Revenue in every mart means net of refunds and tax, recognised on the day of shipment."
  questions: ["how do we define revenue"]
- kind: preference
  text: "The analytics lead prefers upper-case SQL keywords and leading commas."
  id: sql-1
- kind: dead-end
  text: "Spark was tried for sessionising clicks and abandoned: starting the cluster took longer than the whole job takes in SQL."
  questions: ["should we use spark for the heavy transforms"]
- kind: constraint
  text: "Ad hoc queries are killed after 10 minutes."
  id: q-1
- kind: log
  text: "Rebuilt the revenue dashboard, compared it with finance's sheet and found a gap caused by refunds."
- kind: decision
  text: "Jobs are scheduled with Airflow, because cron could not express dependencies between loads."
  id: orch-2
  supersedes: orch-1
- kind: architecture
  text: "Kafka messages are Avro, and the registry rejects any schema change that is not backward compatible."
  questions: ["schem compat"]
- kind: fact
  text: "The `clicks` topic has 24 partitions keyed by visitor id, so order is guaranteed only within one visitor."
  questions: ["kafka ordering guarantee"]
- kind: lesson
  text: "Inserting row by row caused ClickHouse's \"too many parts\" error; writers must batch at least 50,000 rows or five seconds."
  questions: ["too many parts"]
- kind: decision
  text: "Failed runs send an email to the data team's shared inbox."
  id: alert-1
- kind: tool
  text: "SQL transformations live in dbt under `transform/`; `dbt build -s +model_name` builds one model along with everything upstream."
  questions: ["how do I build just one model and its parents"]
- kind: log
  text: "Ported eleven jobs to Airflow, raised the insert batch size and cleared a Kafka consumer backlog."
- kind: fact
  text: "Incremental models look back 2 days to catch late events."
  id: late-1
- kind: constraint
  text: "Customer data may be stored and processed only in EU regions, which also rules out US-hosted debugging tools."
  questions: ["can I spin up a bucket in virginia"]
- kind: convention
  text: "Every mart model needs an owner, a description and `unique` and `not_null` tests on its key before it can merge."
  questions: ["what is required for a new table to pass review"]
- kind: lesson
  text: "A ReplacingMergeTree removes duplicates only when parts merge, so read it with `FINAL` or counts will come out too high."
  questions: ["why am I seeing the same row twice"]
- kind: tool
  text: "`uv sync` sets up the environment now; the lock file is `uv.lock`, and CI installs dropped from four minutes to twenty seconds."
  supersedes: deps-1
  questions: ["how do I install the dependencies", "package manager"]
- kind: fact
  text: "Exchange rates come from the ECB's daily feed, and weekends reuse Friday's rate."
  questions: ["where does currency conversion get its numbers"]
- kind: log
  text: "Added exchange rates to the orders mart, fixed duplicate rows in sessions and refreshed the lock file."
- kind: architecture
  text: "Customer history is a type 2 dimension: `dim_customer` gets a new row with `valid_from` and `valid_to` whenever a tracked field changes."
  questions: ["how can I tell what plan an account was on last spring"]
- kind: fact
  text: "Raw events are retained for 90 days, to bring the storage bill down."
  id: ret-2
  supersedes: ret-1
- kind: tool
  text: "Reload history with `pipe backfill --from DATE --to DATE`, which runs at most four days at once so the nightly load is not starved."
  questions: ["how do I reprocess last month", "backf concurr"]
- kind: decision
  text: "We cancelled Siphonly when it went to per-row pricing; our own dlt job in `ingest/crm.py` fetches accounts and deals hourly."
  supersedes: crm-1
  questions: ["how does crm data get into the warehouse", "crm sync frequency"]
- kind: constraint
  text: "The CRM's API allows 15,000 calls a day, shared with the sales team's own integrations."
  questions: ["crm api quota"]
- kind: log
  text: "Backfilled two months of deals, hit the CRM quota once and dropped expired raw partitions."
- kind: preference
  text: "The head of data wants a stale dashboard rather than a wrong one, so a failed quality check blocks publishing."
  questions: ["do we still publish if validation fails"]
- kind: dead-end
  text: "Inferring column types from supplier CSVs was given up after postcodes lost their leading zeros; each feed now declares its types."
  questions: ["why not autodetect the csv schema"]
- kind: fact
  text: "The logistics partner drops its shipment file on SFTP at about 03:30 UTC, in Latin-1 with semicolons."
  questions: ["shipment file encoding"]
- kind: decision
  text: "Reporting has moved to Superset, since we needed row-level permissions without paying per seat."
  supersedes: bi-1
  questions: ["which BI tool do we use", "where should I build a new dashboard"]
- kind: architecture
  text: "Records that fail parsing go to the `quarantine` table with the error and original payload, and the rest of the batch carries on."
  questions: ["where do malformed messages end up", "dead letter"]
- kind: tool
  text: "The project is on Python 3.12, pinned in `.python-version`."
  supersedes: py-1
  questions: ["what python version do I need"]
- kind: log
  text: "Recreated nine dashboards in Superset, replayed quarantined shipment rows and fixed warnings from the Python upgrade."
- kind: constraint
  text: "Erasure requests must be honoured within 30 days; the weekly `forget_subjects` job removes the person from every layer."
  questions: ["what happens when a user asks us to delete their data", "gdpr erasure"]
- kind: fact
  text: "Finance now starts earlier, so yesterday's numbers have to be in the marts by 06:30 UTC."
  supersedes: sla-1
  questions: ["what time is the daily load due", "freshness sla"]
- kind: fact
  text: "A session ends after 30 minutes without activity and does not split at midnight."
  questions: ["when does a visit count as over"]
- kind: lesson
  text: "Uptime probes and crawlers inflated traffic by 11%, so filter on `is_bot = 0` in anything that counts visitors."
  questions: ["why are my pageview totals higher than the official report"]
- kind: decision
  text: "Dagster runs everything now, as its assets map one-to-one onto dbt models and it is far easier to test locally."
  supersedes: orch-2
  questions: ["what schedules our jobs", "orchestrator"]
- kind: log
  text: "Moved the last schedules to Dagster, and the daily marts finished twenty minutes late on the first night."
- kind: convention
  text: "Developers build into their own `dev_<login>` schema on a 1% sample, and only CI may write to `marts`."
  questions: ["where can I experiment without touching production tables"]
- kind: preference
  text: "The analytics lead now prefers lower-case SQL keywords and trailing commas, and `sqlfluff fix` applies both."
  supersedes: sql-1
  questions: ["should select be written in caps", "sql style"]
- kind: decision
  text: "Nobody read the inbox, so a broken tier-1 asset now pages the on-call engineer through Wakewell and the rest post to `#data-alerts`."
  supersedes: alert-1
  questions: ["who gets notified when a pipeline fails", "alert escal"]
- kind: fact
  text: "On-call rotates weekly, with the handover on Wednesday morning."
- kind: dead-end
  text: "Materialised views over joins did not work for live order totals, because they fire only on inserts into the left-most table."
  questions: ["materiali join"]
- kind: log
  text: "Reformatted all SQL, tested paging with a forced failure and wrote the on-call handover page."
- kind: constraint
  text: "The `analyst` profile is limited to 120 seconds and 8 GB per query, after one cross join stalled the nightly load."
  supersedes: q-1
  questions: ["why does my long query keep getting cancelled", "query timeout"]
- kind: tool
  text: "Access to the warehouse is granted by adding a role in `infra/grants.tf` and getting the data owner's approval on the pull request."
  questions: ["how does a new colleague get read permissions"]
- kind: fact
  text: "Phones can upload up to five days after the fact, so the incremental window was widened to 7 days."
  supersedes: late-1
  questions: ["how do we deal with events that arrive late"]
- kind: decision
  text: "Exports for the data science team are Parquet with zstd compression, in files of about 256 MB."
  questions: ["what format do the ML people receive"]
- kind: log
  text: "Profiled the slowest analyst queries, widened an incremental model and sent a trial export to data science."
- kind: fact
  text: "The fiscal year starts on 1 February, so join `dim_date` instead of working out quarters by hand."
  questions: ["which months are in Q1"]
- kind: fact
  text: "After the legal review, anything in the raw event tables is purged once it is 45 days old; aggregates are kept indefinitely."
  supersedes: ret-2
  questions: ["how long do we keep raw events"]
- kind: convention
  text: "A mart column is marked deprecated and announced two weeks before it is removed."
  questions: ["can I just drop a field nobody seems to use"]
- kind: lesson
  text: "Daylight saving made a job scheduled in local time run twice, so every schedule is declared in UTC."
- kind: log
  text: "Applied the new retention setting, announced two deprecated columns and reviewed warehouse grants."
- kind: tool
  text: "Column lineage is published with the dbt docs site on every merge."
- kind: fact
  text: "The warehouse costs about EUR 2,300 a month, of which storage is a third."
- kind: preference
  text: "Analysts would rather have wide, denormalised marts than many small tables to join."
- kind: architecture
  text: "The warehouse has one shard with two replicas, coordinated by three Keeper nodes."
- kind: log
  text: "Closed the quarter by reconciling revenue, checking freshness misses and listing unused dashboards."
