variable "project" {
  description = "The project in which Sluice runs."
  type        = string
}

variable "region" {
  description = "The region of the functions, the queue and the staging bucket. Choose one in the location of your datasets."
  type        = string
}

variable "queue_region" {
  description = "The region of the queue and the schedules, if Cloud Tasks or Cloud Scheduler is not offered in region."
  type        = string
  default     = null
}

variable "image" {
  description = "The image that Google's buildpack made from this repository. Every function runs it."
  type        = string
}

variable "config" {
  description = "The path of sluice.yaml."
  type        = string
}

variable "name" {
  description = "Leads the name of every resource, so that one project can hold several deployments."
  type        = string
  default     = "sluice"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{1,19}$", var.name))
    error_message = "The name has 2 to 20 lower-case letters, digits or hyphens."
  }
}

variable "env" {
  description = "Values for the config's $${VAR} that are not secret."
  type        = map(string)
  default     = {}
}

variable "secrets" {
  description = "For each secret $${VAR}, the ID of the Secret Manager secret in this project that holds it."
  type        = map(string)
  default     = {}
}

variable "create" {
  description = "Which of the buckets, topics and datasets that the config names do not exist yet."
  type = object({
    buckets         = optional(set(string), [])
    topics          = optional(set(string), [])
    datasets        = optional(set(string), [])
    staging_bucket  = optional(bool, true)
    staging_dataset = optional(bool, true)
  })
  default = {}
}

variable "soft_delete_days" {
  description = "For how long a deleted ledger can be restored. Staged rows are billed for as long. 0 turns it off."
  type        = number
  default     = 7

  validation {
    condition     = var.soft_delete_days == 0 || (var.soft_delete_days >= 7 && var.soft_delete_days <= 90)
    error_message = "Cloud Storage keeps deleted objects for 7 to 90 days, or for 0."
  }
}

variable "connection_accounts" {
  description = "For each connection with credentials.json, the address of the key's service account."
  type        = map(string)
  default     = {}
}

variable "read_datasets" {
  description = "Datasets, as dataset or project.dataset, that only the config's SQL reads. Those of table keys are found without it."
  type        = set(string)
  default     = []
}

variable "write_datasets" {
  description = "Datasets that only the config's SQL writes."
  type        = set(string)
  default     = []
}

variable "callers" {
  description = "IAM members who may call write, read, lookup and export."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setintersection(var.callers, ["allUsers", "allAuthenticatedUsers"])) == 0
    error_message = "The functions trust whoever IAM lets in, so they cannot be public."
  }
}

variable "operators" {
  description = "IAM members who may also use the console, see rejected rows, and retry or cancel runs."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setintersection(var.operators, ["allUsers", "allAuthenticatedUsers"])) == 0
    error_message = "The console trusts whoever IAM lets in, so it cannot be public."
  }
}

variable "alert_emails" {
  description = "Who hears of a failed run or a stall."
  type        = set(string)
  default     = []
}

variable "max_instances" {
  description = "Bounds the instances of each function, and with them the bill. The default fits a trial's quota."
  type        = number
  default     = 10

  validation {
    condition     = var.max_instances >= 1
    error_message = "Each function needs at least one instance."
  }
}

variable "subnet" {
  description = "A subnet in region through which remotes are reached. With Cloud NAT it gives them a fixed address."
  type        = string
  default     = null
}

variable "trace_ratio" {
  description = "The share of runs that are traced. Above 0, traces and metrics go to Google's Telemetry API."
  type        = number
  default     = 0
}
