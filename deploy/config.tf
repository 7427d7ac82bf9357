# What sluice.yaml asks for.

locals {
  config_text = trimprefix(file(var.config), "\ufeff")

  # As Sluice does, put the environment in place of each variable. A secret's value is not needed to plan.
  config_pieces = regexall(
    "(\\$\\$\\{[^{}\\n]*\\})|\\$\\{([A-Za-z_]\\w*)(?::-([^{}\\n]*))?\\}|([^$]+|\\$)",
    replace(local.config_text, "/(?m)^\\s*#.*$/", ""),
  )
  config = yamldecode(join("", [
    for piece in local.config_pieces : (
      piece[1] == null
      ? coalesce(piece[3], "text")
      : piece[2] == null ? lookup(var.env, piece[1], "unset-variable")
      : try(coalesce(lookup(var.env, piece[1], "")), piece[2])
    )
  ]))
  given_variables = concat(keys(var.env), keys(var.secrets))
  unset_variables = distinct([
    for piece in local.config_pieces : piece[1]
    if piece[1] != null && piece[2] == null && !contains(local.given_variables, coalesce(piece[1], "-"))
  ])

  pipelines   = try(local.config.pipelines, {})
  connections = merge({ default = {} }, try(local.config.connections, {}))
  location    = try(local.connections.default.location, var.region)

  staging_bucket  = try(trim(trimprefix(local.config.staging.bucket, "gs://"), "/"), "")
  staging_prefix  = try("${coalesce(trim(local.config.staging.prefix, "/"))}/", "sluice/")
  staging_dataset = try(local.config.staging.dataset, "sluice_staging")
  data_project    = try(local.connections.default.project, var.project)

  bucket_of = "^gs://([^/]+)"
  file_triggers = { for pair in distinct(flatten([
    for p in values(local.pipelines) : [
      for key in ["files", "marker"] : { kind = lower(p.kind), bucket = regex(local.bucket_of, p.trigger[key])[0] }
      if can(p.trigger[key]) && !can(regex("^(sftp|s3)://", p.trigger[key]))
    ]
  ])) : "${pair.kind}/${pair.bucket}" => pair }
  topic_triggers = { for pair in distinct([
    for p in values(local.pipelines) : { kind = lower(p.kind), topic = p.trigger.topic } if can(p.trigger.topic)
  ]) : "${pair.kind}/${pair.topic}" => pair }
  schedules = { for name, p in local.pipelines : name => {
    kind = lower(p.kind), cron = p.trigger.schedule, zone = try(p.trigger.timezone, "Etc/UTC")
  } if can(p.trigger.schedule) }

  # Archiving deletes from the input's bucket.
  read_buckets = toset(compact(flatten([for p in values(local.pipelines) : [
    try(regex(local.bucket_of, p.trigger.files)[0], ""), try(regex(local.bucket_of, p.trigger.marker)[0], ""), try(regex(local.bucket_of, p.from.folder)[0], ""),
  ]])))
  written_buckets = toset(compact(flatten([for p in values(local.pipelines) : [
    try(regex(local.bucket_of, p.to.files)[0], ""), try(regex(local.bucket_of, p.errors.to)[0], ""),
    try(regex(local.bucket_of, p.archive.succeeded)[0], ""), try(regex(local.bucket_of, p.archive.failed)[0], ""),
    can(p.archive) ? [try(regex(local.bucket_of, p.trigger.files)[0], ""), try(regex(local.bucket_of, p.from.folder)[0], "")] : [],
  ]])))
  published_topics = toset(compact(flatten([for p in values(local.pipelines) : [try(p.to.topic, ""), try(p.notify.topic, "")]])))

  # Connections with credentials of their own get their rights elsewhere.
  own_connections = { for name, c in local.connections : name => c if !can(c.credentials) }
  own_projects    = toset([for c in values(local.own_connections) : try(c.project, var.project)])
  job_projects    = toset([for c in values(local.own_connections) : try(c.billing_project, c.project, var.project)])
  impersonated    = toset(compact([for c in values(local.connections) : try(c.credentials.impersonate, "")]))

  # The account of each such connection, where it is known, and the project of its staging dataset.
  connection_accounts = {
    for name, c in local.connections : name => {
      email   = try(c.credentials.impersonate, var.connection_accounts[name])
      project = try(c.project, var.project)
    } if can(c.credentials.impersonate) || contains(keys(var.connection_accounts), name)
  }

  tables = flatten([for p in values(local.pipelines) : [
    for use in [
      ["to", try(p.to.table, ""), true], ["to", try(p.to.view, ""), true],
      ["from", try(p.from.results_table, ""), true], ["lookup", try(p.lookup.results_table, ""), true],
      ["from", try(p.from.table, ""), false], ["lookup", try(p.lookup.table, ""), false],
      ["from", try("${p.from.tables.dataset}.t", can(p.from.tables) ? "t" : ""), false],
      ["lookup", try("${p.lookup.tables.dataset}.t", can(p.lookup.tables) ? "t" : ""), false],
      ] : {
      parts      = reverse(split(".", replace(replace(trim(use[1], "`"), "/\\{[^}]*\\}/", "{}"), ":", ".")))
      connection = try(p[use[0]].connection, p.connection, "default")
      written    = use[2]
    } if use[1] != ""
  ]])
  # A dataset whose name has a placeholder cannot be known here, and goes in read_datasets or write_datasets.
  table_datasets = [for t in local.tables : {
    name    = "${try(t.parts[2], local.connections[t.connection].project, var.project)}.${try(t.parts[1], local.connections[t.connection].dataset)}"
    written = t.written
  } if contains(keys(local.own_connections), t.connection) && !strcontains(try(t.parts[1], ""), "{")]
  written_datasets = toset(concat(
    [for d in local.table_datasets : d.name if d.written], ["${local.data_project}.${local.staging_dataset}"],
    [for d in try([local.config.audit.dataset], [tostring(local.config.audit)], []) : "${local.data_project}.${d}"],
    [for d in var.write_datasets : strcontains(d, ".") ? d : "${local.data_project}.${d}"],
  ))
  read_datasets = setsubtract(concat(
    [for d in local.table_datasets : d.name], [for d in var.read_datasets : strcontains(d, ".") ? d : "${local.data_project}.${d}"],
  ), local.written_datasets)
}
