mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123" }
  }
  mock_data "google_storage_bucket" {
    defaults = { location = "EU", project_number = 123, uniform_bucket_level_access = true }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { email_address = "storage@acme.iam.gserviceaccount.com" }
  }
  mock_resource "google_service_account" {
    defaults = { email = "account@acme.iam.gserviceaccount.com" }
  }
  mock_data "google_secret_manager_secret_version" {
    defaults = { version = "4" }
  }
  mock_resource "google_secret_manager_secret_version" {
    defaults = { version = "2" }
  }
  mock_resource "google_cloud_run_v2_service" {
    defaults = { latest_created_revision = "first", latest_ready_revision = "first" }
  }
  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/acme/roles/row_policies" }
  }
}

mock_provider "time" {}

variables {
  project   = "acme"
  region    = "europe-west1"
  image     = "europe-west1-docker.pkg.dev/acme/sluice/sluice:1"
  config    = "tests/sluice.yaml"
  env       = { BILLING = "acme-ops" }
  secrets   = { WEBHOOK = "webhook" }
  create    = { buckets = ["acme-drop"] }
  callers   = ["group:apps@example.com"]
  operators = ["user:ada@example.com"]

  alert_emails        = ["data@example.com"]
  connection_accounts = { audited = "audited@acme.iam.gserviceaccount.com" }
}

run "follows_the_config" {
  command = plan

  assert {
    condition = toset(keys(google_cloud_run_v2_service.function)) == toset([
      "write", "read", "lookup", "export", "write-event", "export-event", "shard", "finalize", "console",
    ])
    error_message = "Only the verbs with event triggers get an event function."
  }
  assert {
    condition = { for key, trigger in google_eventarc_trigger.this : key => trigger.location } == {
      "files/write/acme-drop" = "europe-west1", "files/export/acme-lake" = "eu", "topic/write/orders" = "europe-west1"
    }
    error_message = "Each verb gets one trigger for each bucket and topic, in the bucket's location."
  }
  assert {
    condition = (
      google_cloud_scheduler_job.pipeline["daily"].time_zone == "Europe/Oslo" &&
      google_cloud_scheduler_job.pipeline["daily"].http_target[0].uri == "https://sluice-read-123.europe-west1.run.app/?pipeline=daily"
    )
    error_message = "A schedule calls its pipeline's verb in its own zone."
  }
  assert {
    condition = (
      google_storage_bucket.staging[0].name == "acme-sluice" &&
      one(google_storage_bucket.staging[0].lifecycle_rule[0].condition).matches_prefix == tolist([
        "sluice/work/", "sluice/uploads/", "sluice/selftest/",
      ])
    )
    error_message = "Work, uploads and self-tests expire. The ledger and kept bodies do not."
  }
  assert {
    condition     = google_cloud_run_v2_service.function["shard"].template[0].timeout == "1800s"
    error_message = "A shard may run for as long as its task."
  }
}

run "grants_only_what_the_config_uses" {
  command = plan

  assert {
    condition = { for key, grant in google_storage_bucket_iam_member.functions : key => trimprefix(grant.role, "roles/storage.") } == {
      acme-lake = "objectViewer", acme-drop = "objectUser", acme-archive = "objectUser", acme-out = "objectUser", acme-sluice = "objectUser"
    }
    error_message = "Buckets that are only read are not writable."
  }
  assert {
    condition = { for key, grant in google_bigquery_dataset_iam_member.functions : key => trimprefix(grant.role, "roles/bigquery.") } == {
      "acme.shop" = "dataEditor", "acme.finance" = "dataEditor", "acme.stage" = "dataEditor", "other-project.crm" = "dataViewer"
    }
    error_message = "Datasets get the least role that their tables need."
  }
  assert {
    condition     = keys(google_project_iam_member.bigquery) == ["acme", "acme-ops"]
    error_message = "Jobs run in the billing project, and datasets are made in the data's."
  }
  assert {
    condition = [
      for key in keys(google_cloud_run_v2_service_iam_member.invoker) : key if can(regex("^(shard|finalize|console) ", key))
    ] == ["console user:ada@example.com", "finalize tasks", "shard tasks"]
    error_message = "Only the queue calls shard and finalize, and only operators the console."
  }
}

run "refuses_a_public_function" {
  command = plan
  variables {
    callers = ["allUsers"]
  }
  expect_failures = [var.callers]
}

run "refuses_an_unset_variable" {
  command = plan
  variables {
    secrets = {}
  }
  expect_failures = [google_secret_manager_secret_version.config]
}

run "refuses_a_misspelt_key_before_it_deletes_a_trigger" {
  command = plan
  variables {
    config = "tests/configs/misspelt.yaml"
  }
  expect_failures = [google_secret_manager_secret_version.config]

  assert {
    condition = toset(local.misspelt) == toset([
      "pipeline", "staging.prefx", "pipelines.orders.triger", "pipelines.orders.to.tabel",
      "pipelines.returns.trigger.file", "the kind of pipelines.returns",
    ])
    error_message = "Each mistake is named."
  }
}

run "refuses_a_topic_of_another_project" {
  command = plan
  variables {
    config = "tests/configs/foreign-topic.yaml"
  }
  expect_failures = [google_eventarc_trigger.this]
}

run "refuses_a_bucket_of_another_project" {
  command = plan
  override_data {
    target = data.google_project.this
    values = { number = "456" }
  }
  expect_failures = [google_eventarc_trigger.this]
}

run "warns_if_no_one_hears_alerts" {
  command = plan
  variables {
    alert_emails = []
  }
  expect_failures = [check.alerts_are_heard]
}

run "reads_a_config_as_sluice_does" {
  command = plan
  variables {
    config = "tests/configs/plain.yaml"
    env    = { STAGING = "" }
  }

  assert {
    condition     = google_storage_bucket.staging[0].name == "acme-sluice"
    error_message = "A byte order mark is passed over, and an empty variable takes its fallback."
  }
  assert {
    condition     = local.location == "europe-west1" && google_bigquery_dataset.staging[0].location == "europe-west1"
    error_message = "With no location in the config, datasets go in the region."
  }
  assert {
    condition     = length(terraform_data.agent) + length(terraform_data.agent_roles) == 0
    error_message = "With no triggers, gcloud is not needed."
  }
}

run "takes_staging_that_exists" {
  command = plan
  variables {
    create = { staging_bucket = false, staging_dataset = false }
  }

  assert {
    condition     = length(google_storage_bucket.staging) + length(google_bigquery_dataset.staging) == 0
    error_message = "Staging that exists is not created."
  }
  assert {
    condition = (
      google_storage_bucket_iam_member.load.bucket == "acme-sluice" &&
      contains(keys(google_bigquery_dataset_iam_member.functions), "acme.stage")
    )
    error_message = "Its grants are made all the same."
  }
}

run "refuses_staging_without_uniform_access" {
  command = plan
  variables {
    create = { staging_bucket = false }
  }
  override_data {
    target = data.google_storage_bucket.staging
    values = { uniform_bucket_level_access = false }
  }
  expect_failures = [data.google_storage_bucket.staging]
}

run "keeps_what_holds_data" {
  command = plan
  variables {
    create = { buckets = ["acme-drop"], topics = ["orders"], datasets = ["shop"] }
  }

  assert {
    condition = alltrue([for store in [
      google_storage_bucket.staging[0], google_storage_bucket.created["acme-drop"],
      google_bigquery_dataset.staging[0], google_bigquery_dataset.created["shop"],
      google_pubsub_topic.created["orders"],
    ] : store.deletion_policy == "ABANDON"])
    error_message = "A store that leaves the module is not deleted."
  }
  assert {
    condition     = google_storage_bucket.staging[0].soft_delete_policy[0].retention_duration_seconds == 7 * 86400
    error_message = "A deleted ledger can be restored for a week."
  }
}

run "fits_a_trial_and_its_instances" {
  command = plan

  assert {
    condition = alltrue([for service in google_cloud_run_v2_service.function : alltrue([
      for limit in [service.scaling[0].max_instance_count, service.template[0].scaling[0].max_instance_count] :
      limit * service.template[0].containers[0].resources[0].limits.cpu <= 20 &&
      limit * trimsuffix(service.template[0].containers[0].resources[0].limits.memory, "Gi") <= 40
    ])])
    error_message = "Each service fits 20 vCPU and 40 GiB, by both of its limits."
  }
  assert {
    condition     = google_cloud_run_v2_service.function["shard"].template[0].max_instance_request_concurrency == 1
    error_message = "A shard has its instance's network to itself."
  }
  assert {
    condition     = local.functions.write.concurrency * 32 * 5 <= local.functions.write.memory_gib * 850
    error_message = "The largest calls' bodies, each held five times, fit in GOMEMLIMIT."
  }
  assert {
    condition     = google_cloud_tasks_queue.this.rate_limits[0].max_concurrent_dispatches == 210
    error_message = "The queue has room for every shard and finalizer."
  }
  assert {
    condition = toset([
      for name, service in google_cloud_run_v2_service.function : name
      if service.ingress == "INGRESS_TRAFFIC_INTERNAL_ONLY"
    ]) == toset(["shard", "finalize", "write-event", "export-event"])
    error_message = "What only Google's services call cannot be reached from the internet."
  }
}

run "grants_what_jobs_and_operators_need" {
  command = plan

  assert {
    condition = (
      google_project_iam_custom_role.row_policies["acme"].permissions == toset(["bigquery.rowAccessPolicies.list"]) &&
      keys(google_bigquery_dataset_iam_member.row_policies) == ["acme.finance", "acme.shop", "acme.stage"]
    )
    error_message = "The functions may list the row access policies of the datasets that they write."
  }
  assert {
    condition = alltrue([
      for grants in [google_storage_bucket_iam_member.connections, google_storage_bucket_iam_member.connection_loads] :
      keys(grants) == [
        "serviceAccount:audited@acme.iam.gserviceaccount.com", "serviceAccount:reader@partner.iam.gserviceaccount.com",
      ]
    ])
    error_message = "A connection's own account can load from staging and extract to it."
  }
  assert {
    condition = alltrue([
      for grant in google_storage_bucket_iam_member.connections :
      flatten(regexall("/objects/([^']*)'", grant.condition[0].expression)) == ["sluice/work/", "sluice/selftest/"]
    ])
    error_message = "It cannot read or change the ledger."
  }
  assert {
    condition     = keys(google_bigquery_dataset_iam_member.connections) == ["audited@acme.iam.gserviceaccount.com"]
    error_message = "Only a connection to the same project shares the staging dataset."
  }
  assert {
    condition = (
      google_storage_bucket_iam_member.rejects["user:ada@example.com"].role == "roles/storage.objectViewer" &&
      google_storage_bucket_iam_member.operators["user:ada@example.com"].condition[0].expression == join(" && ", [
        "resource.name.startsWith('projects/_/buckets/acme-sluice/objects/sluice/uploads/')",
        "resource.name.extract('/_bodies/{name}') == ''",
      ])
    )
    error_message = "Operators read rejected rows and write uploads, and do not reach request bodies."
  }
  assert {
    condition = google_service_account_iam_member.pubsub_agent[0].member == (
      "serviceAccount:service-123@gcp-sa-pubsub.iam.gserviceaccount.com"
    )
    error_message = "Pub/Sub may sign deliveries, however old the project."
  }
}

run "puts_the_queue_in_another_region" {
  command = plan
  variables {
    queue_region = "europe-west3"
  }

  assert {
    condition = toset(concat(
      [google_cloud_tasks_queue.this.location, google_cloud_scheduler_job.sweep.region],
      [for grant in google_cloud_tasks_queue_iam_member.functions : grant.location],
      [for job in google_cloud_scheduler_job.pipeline : job.region],
    )) == toset(["europe-west3"])
    error_message = "The queue, its grants and the schedules move together."
  }
}

run "tells_of_a_revision_that_did_not_start" {
  command = plan
  override_resource {
    target = google_cloud_run_v2_service.function
    values = { latest_created_revision = "second", latest_ready_revision = "first" }
  }
  expect_failures = [check.newest_revisions_serve]
}

run "deploys" {
  assert {
    condition = alltrue([for line in [
      "beta services identity create --service=eventarc.googleapis.com --project=${var.project}",
      "service-123@gcp-sa-eventarc.iam.gserviceaccount.com --role=roles/eventarc.serviceAgent",
      "storage@acme.iam.gserviceaccount.com --role=roles/pubsub.publisher",
      "${local.subscriptions["topic/write/orders"]} --ack-deadline=600 --message-retention-duration=7d",
    ] : strcontains(file("${path.module}/../cloud/calls"), line)])
    error_message = "gcloud prepares the agents and the subscriptions."
  }
  assert {
    condition     = can(regex("^projects/acme/locations/europe-west1/queues/sluice-tasks-[0-9a-f]{8}$", output.queue))
    error_message = "A new deployment's queue has a name that no deleted one has had."
  }
  assert {
    condition = alltrue([for service in google_cloud_run_v2_service.function : {
      for env in service.template[0].containers[0].env :
      env.name => try(env.value_source[0].secret_key_ref[0].version, env.value)
      if contains(["SLUICE_LOCATION", "SLUICE_QUEUE", "WEBHOOK"], env.name)
    } == { SLUICE_LOCATION = "EU", SLUICE_QUEUE = output.queue, WEBHOOK = "4" }])
    error_message = "Each function knows the location and the queue, and is pinned to a version of each secret."
  }
  assert {
    condition = alltrue([
      for service in google_cloud_run_v2_service.function :
      service.template[0].volumes[0].secret[0].items[0].version == "2"
    ])
    error_message = "Each function is pinned to a version of the config."
  }
  assert {
    condition = alltrue([for alert, term in {
      failed_run   = "jsonPayload.status=\"failed\""
      stalled_run  = "jsonPayload.message=\"run stalled\""
      server_error = "httpRequest.status>=500"
      failed_call  = "job_id=~\"^(sluice-sweep|${google_cloud_scheduler_job.pipeline["daily"].name})$\""
    } : strcontains(google_monitoring_alert_policy.logged[alert].conditions[0].condition_matched_log[0].filter, term)])
    error_message = "A failed run, a stalled run, a 5xx and a failed sweep each raise an alert."
  }
  assert {
    condition = (
      strcontains(google_logging_metric.sweeps.filter, "jsonPayload.message=\"sweep done\"") &&
      can(regex(
        "user_sluice_sweeps.* or vector\\(0\\)\\) == 0$",
        google_monitoring_alert_policy.absent_sweep.conditions[0].condition_prometheus_query_language[0].query,
      ))
    )
    error_message = "So does a sweep that never comes."
  }
  assert {
    condition     = keys(google_monitoring_alert_policy.old_event) == keys(google_eventarc_trigger.this)
    error_message = "So does an event that waits."
  }
  assert {
    condition = alltrue([for policy in concat(
      values(google_monitoring_alert_policy.logged), values(google_monitoring_alert_policy.old_event),
      [google_monitoring_alert_policy.absent_sweep],
    ) : length(policy.notification_channels) == 1])
    error_message = "Every alert goes to alert_emails."
  }
}

run "keeps_its_queue" {
  variables {
    name = "other"
  }

  assert {
    condition     = startswith(google_cloud_tasks_queue.this.name, "sluice-tasks-")
    error_message = "The queue keeps the name that it has, and so its tasks."
  }
}

run "polls_remotes_from_a_fixed_address" {
  command = plan
  variables {
    config              = "tests/configs/remotes.yaml"
    env                 = { HOST_KEY = "ssh-ed25519 AAAA" }
    secrets             = { SFTP_KEY = "sftp-key" }
    create              = {}
    connection_accounts = {}
    subnet              = "sluice-out"
  }

  assert {
    condition = { for name, job in google_cloud_scheduler_job.poll : name => job.schedule } == {
      usual = "*/5 * * * *", odd = "*/6 * * * *", brisk = "* * * * *", slow = "0 */2 * * *", rare = "0 0 * * *"
    }
    error_message = "Each poll runs at least as often as it asks, and at most each minute."
  }
  assert {
    condition     = endswith(google_cloud_scheduler_job.poll["odd"].http_target[0].uri, "finalize-123.europe-west1.run.app/?poll=odd")
    error_message = "A poll calls the finalizer."
  }
  assert {
    condition     = length(google_eventarc_trigger.this) == 0 && keys(google_storage_bucket_iam_member.functions) == ["acme-sluice"]
    error_message = "A remote is no bucket."
  }
  assert {
    condition     = keys(google_secret_manager_secret_iam_member.functions) != [] && keys(data.google_secret_manager_secret_version.variable) == ["SFTP_KEY"]
    error_message = "The functions get a remote's key from its secret."
  }
  assert {
    condition = [
      for name, service in google_cloud_run_v2_service.function : name if length(service.template[0].vpc_access) > 0
    ] == ["console", "finalize"]
    error_message = "Only the functions that reach remotes use the subnet."
  }
}
