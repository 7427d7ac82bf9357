# Every function is a Cloud Run service of the same image. FUNCTION_TARGET picks what it serves.

locals {
  verbs       = ["write", "read", "lookup", "export"]
  event_kinds = toset([for trigger in concat(values(local.file_triggers), values(local.topic_triggers)) : trigger.kind])

  # A task may run for 30 minutes, and an event for 9. An instance takes no more calls than fit in its memory
  # when each is of the largest size, but many events, since it stores those that it has in hand in one write.
  # A shard is bound by its instance's network, so it has one to itself.
  functions = merge(
    { for verb in local.verbs : verb => { timeout = 1800, concurrency = 10, memory_gib = 2, internal = false } },
    {
      for kind in local.event_kinds :
      "${kind}-event" => { timeout = 540, concurrency = 500, memory_gib = 2, internal = true }
    },
    {
      shard    = { timeout = 1800, concurrency = 1, memory_gib = 1, internal = true }
      finalize = { timeout = 1800, concurrency = 20, memory_gib = 2, internal = true }
      console  = { timeout = 1800, concurrency = 20, memory_gib = 1, internal = false }
    },
  )

  # The functions need each other's addresses before they exist, so they use Cloud Run's predictable ones.
  urls = {
    for name in keys(local.functions) :
    name => "https://${var.name}-${name}-${data.google_project.this.number}.${var.region}.run.app"
  }

  queue_region = coalesce(var.queue_region, var.region)
  queue        = "projects/${var.project}/locations/${local.queue_region}/queues/${google_cloud_tasks_queue.this.name}"

  environment = merge(var.env, {
    SLUICE_CONFIG       = "/etc/sluice/sluice.yaml"
    SLUICE_PROJECT      = var.project
    SLUICE_LOCATION     = local.location
    SLUICE_QUEUE        = local.queue
    SLUICE_TASK_ACCOUNT = local.emails.tasks
    SLUICE_SHARD_URL    = local.urls.shard
    SLUICE_FINALIZE_URL = local.urls.finalize
    SLUICE_CONSOLE_URL  = local.urls.console
    }, var.trace_ratio == 0 ? {} : {
    OTEL_EXPORTER_OTLP_ENDPOINT = "https://telemetry.googleapis.com"
    OTEL_RESOURCE_ATTRIBUTES    = "cloud.region=${var.region}"
    # Cloud Run marks few requests as sampled, so the trace's ID decides, alike in every task of a run.
    OTEL_TRACES_SAMPLER     = "traceidratio"
    OTEL_TRACES_SAMPLER_ARG = tostring(var.trace_ratio)
  })
}

resource "google_cloud_run_v2_service" "function" {
  for_each            = local.functions
  project             = var.project
  location            = var.region
  name                = "${var.name}-${each.key}"
  deletion_protection = false
  labels              = { sluice = var.name }
  # Cloud Tasks, Cloud Scheduler and Eventarc of the same project count as internal.
  ingress = each.value.internal ? "INGRESS_TRAFFIC_INTERNAL_ONLY" : "INGRESS_TRAFFIC_ALL"

  # The service and each revision have a limit of their own, and the lower one holds.
  scaling {
    max_instance_count = var.max_instances
  }

  template {
    service_account                  = local.emails.functions
    timeout                          = "${each.value.timeout}s"
    max_instance_request_concurrency = each.value.concurrency
    scaling {
      max_instance_count = var.max_instances
    }

    # Only these two reach remotes: finalize polls and sends, and the console backfills and examines.
    dynamic "vpc_access" {
      for_each = contains(["finalize", "console"], each.key) ? compact([var.subnet]) : []
      content {
        egress = "ALL_TRAFFIC"
        network_interfaces {
          subnetwork = vpc_access.value
        }
      }
    }

    containers {
      image = var.image
      resources {
        limits            = { cpu = "1", memory = "${each.value.memory_gib}Gi" }
        cpu_idle          = true
        startup_cpu_boost = true
      }
      dynamic "env" {
        for_each = merge(local.environment, {
          FUNCTION_TARGET = each.key
          GOMEMLIMIT      = "${each.value.memory_gib * 850}MiB"
        })
        content {
          name  = env.key
          value = env.value
        }
      }
      dynamic "env" {
        for_each = var.secrets
        content {
          name = env.key
          value_source {
            secret_key_ref {
              secret  = env.value
              version = data.google_secret_manager_secret_version.variable[env.key].version
            }
          }
        }
      }
      volume_mounts {
        name       = "config"
        mount_path = "/etc/sluice"
      }
    }

    volumes {
      name = "config"
      secret {
        secret = google_secret_manager_secret.config.secret_id
        items {
          path    = "sluice.yaml"
          version = google_secret_manager_secret_version.config.version
        }
      }
    }
  }

  depends_on = [time_sleep.grants]
}

resource "google_cloud_tasks_queue" "this" {
  project  = var.project
  location = local.queue_region
  name     = "${var.name}-tasks-${local.suffix}"

  # Shards and finalizers share the queue, so it has room for all that both services can take.
  rate_limits {
    max_concurrent_dispatches = min(
      var.max_instances * (local.functions.shard.concurrency + local.functions.finalize.concurrency),
      5000,
    )
  }
  retry_config {
    max_attempts = 100
    min_backoff  = "0.100s"
    max_backoff  = "30s"
  }
  # A new name would be a new queue, without the tasks of this one.
  lifecycle {
    ignore_changes = [name]
  }
  depends_on = [google_project_service.api]
}
