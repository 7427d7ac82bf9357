# What asks the remotes for new files.

locals {
  # For each pipeline that polls, its interval as Go spells one.
  poll_intervals = {
    for name, p in local.pipelines : name => try(
      "${regex("^(\\d+)d$", p.trigger.poll)[0] * 24}h", replace(p.trigger.poll, " ", ""), "5m",
    ) if can(regex("^(sftp|s3)://", p.trigger.files))
  }

  # Cron keeps an even pace only in these steps. A poll takes the longest that is within its interval.
  even_schedules = concat(
    [{ every = "24h", cron = "0 0 * * *" }],
    [for hours in [12, 8, 6, 4, 3, 2, 1] : { every = "${hours}h", cron = "0 */${hours} * * *" }],
    [for minutes in [30, 20, 15, 12, 10, 6, 5, 4, 3, 2] : { every = "${minutes}m", cron = "*/${minutes} * * * *" }],
  )
  any_time = "2000-01-01T00:00:00Z"
  polls = { for name, interval in local.poll_intervals : name => concat([
    for even in local.even_schedules : even.cron
    if timecmp(timeadd(local.any_time, even.every), timeadd(local.any_time, interval)) <= 0
  ], ["* * * * *"])[0] }
}

# A poll copies files as it goes, so it may take as long as a task.
resource "google_cloud_scheduler_job" "poll" {
  for_each         = local.polls
  project          = var.project
  region           = local.queue_region
  name             = "${var.name}-poll-${replace(each.key, "/[^A-Za-z0-9_-]/", "")}-${substr(sha256(each.key), 0, 6)}"
  schedule         = each.value
  time_zone        = try(local.pipelines[each.key].trigger.timezone, "Etc/UTC")
  attempt_deadline = "1800s"

  retry_config {
    retry_count = 5
  }
  http_target {
    http_method = "POST"
    uri         = "${local.urls.finalize}/?poll=${urlencode(each.key)}"
    oidc_token {
      service_account_email = local.emails.tasks
      audience              = local.urls.finalize
    }
  }
  depends_on = [google_cloud_run_v2_service_iam_member.invoker]
}
