# Alerts on a failed run, and on each way in which work can stop with no run failing.

locals {
  channels = [for channel in google_monitoring_notification_channel.email : channel.id]

  services_log = join(" ", [
    "resource.type=\"cloud_run_revision\"",
    "resource.labels.location=\"${var.region}\"",
    "resource.labels.service_name=~\"^${var.name}-(${join("|", keys(local.functions))})$\"",
  ])
  scheduler_jobs = concat(
    [google_cloud_scheduler_job.sweep.name],
    [for job in google_cloud_scheduler_job.pipeline : job.name],
    [for job in google_cloud_scheduler_job.poll : job.name],
  )
  sweeps = "logging_googleapis_com:user_${google_logging_metric.sweeps.name}{monitored_resource=\"cloud_run_revision\"}"
  doctor = "`sluice doctor --target ${local.urls.console}`"

  logged_alerts = {
    failed_run = {
      title  = "a run failed"
      filter = "${local.services_log} jsonPayload.status=\"failed\""
      labels = { pipeline = "EXTRACT(jsonPayload.pipeline)" }
      period = "300s"
      advice = <<-EOT
        See why with `sluice runs --status failed --target ${local.urls.console}`.
        Once the cause is fixed, `sluice retry ID`.
      EOT
    }
    stalled_run = {
      title  = "a run has stalled"
      filter = "${local.services_log} jsonPayload.message=\"run stalled\""
      labels = { pipeline = "EXTRACT(jsonPayload.pipeline)" }
      period = "3600s"
      advice = "See where it stands with `sluice runs ID --target ${local.urls.console}`, then run ${local.doctor}."
    }
    # Cloud Run itself answers 500 while it adds instances for a burst, and the caller tries again.
    server_error = {
      title  = "a function answers 5xx"
      filter = "${local.services_log} httpRequest.status>=500 NOT textPayload:\"no available instance\""
      labels = { service = "EXTRACT(resource.labels.service_name)" }
      period = "3600s"
      advice = "Tasks and events are tried again. If it goes on, read the service's log and run ${local.doctor}."
    }
    failed_call = {
      title = "the sweep, a schedule or a poll failed"
      filter = join(" ", [
        "resource.type=\"cloud_scheduler_job\" severity>=ERROR",
        "resource.labels.job_id=~\"^(${join("|", local.scheduler_jobs)})$\"",
      ])
      labels = { job = "EXTRACT(resource.labels.job_id)" }
      period = "3600s"
      advice = "The job's log in Cloud Scheduler has the answer that it got. Run ${local.doctor}."
    }
  }
}

resource "google_monitoring_notification_channel" "email" {
  for_each     = var.alert_emails
  project      = var.project
  display_name = "${var.name}: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }
  depends_on   = [google_project_service.api]
}

check "alerts_are_heard" {
  assert {
    condition     = length(var.alert_emails) > 0
    error_message = "alert_emails is empty, so no one is told of a failed run or a stall."
  }
}

resource "google_monitoring_alert_policy" "logged" {
  for_each              = local.logged_alerts
  project               = var.project
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = each.value.title
    condition_matched_log {
      filter           = each.value.filter
      label_extractors = each.value.labels
    }
  }
  alert_strategy {
    notification_rate_limit {
      period = each.value.period
    }
    auto_close = "86400s"
  }
  documentation {
    mime_type = "text/markdown"
    content   = each.value.advice
  }
  depends_on = [google_project_service.api]
}

resource "google_logging_metric" "sweeps" {
  project = var.project
  name    = "${replace(var.name, "-", "_")}_sweeps"
  filter  = "${local.services_log} jsonPayload.message=\"sweep done\""
  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }
  depends_on = [google_project_service.api]
}

# A metric-absence condition would never fire in a deployment whose sweep has not worked once.
resource "google_monitoring_alert_policy" "absent_sweep" {
  project               = var.project
  display_name          = "${var.name}: the sweep has stopped"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "No sweep has ended for half an hour"
    condition_prometheus_query_language {
      query               = "(sum(increase(${local.sweeps}[15m])) or vector(0)) == 0"
      duration            = "900s"
      evaluation_interval = "300s"
      # A new metric is unknown to Monitoring for up to ten minutes.
      disable_metric_validation = true
    }
  }
  documentation {
    mime_type = "text/markdown"
    content   = <<-EOT
      Stalled runs are neither revived nor reported. See that the Cloud Scheduler job
      ${google_cloud_scheduler_job.sweep.name} is not paused, and run ${local.doctor}.
    EOT
  }
}

# An event that Cloud Run turns away starts no run, so only its subscription knows of it.
resource "google_monitoring_alert_policy" "old_event" {
  for_each              = local.event_triggers
  project               = var.project
  display_name          = "${var.name}: events wait for ${each.key}"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "An event has waited for an hour"
    condition_threshold {
      filter = join(" AND ", [
        "metric.type=\"pubsub.googleapis.com/subscription/oldest_unacked_message_age\"",
        "resource.type=\"pubsub_subscription\"",
        "resource.labels.subscription_id=\"${basename(local.subscriptions[each.key])}\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = 3600
      duration        = "300s"
      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }
  documentation {
    mime_type = "text/markdown"
    content   = "An event is dropped after 7 days. Read the log of ${var.name}-${each.value.kind}-event."
  }
}
