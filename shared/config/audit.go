package config

import (
	_ "embed" // for the audit's pipelines
	"maps"
	"strings"
)

// Audit keeps tables of runs, files and rejected rows.
type Audit struct {
	// Dataset gets the tables runs, files and rejects, through the default connection.
	Dataset string `json:"dataset,omitzero" yaml:"dataset" role:"alone"`
}

// The pipelines that fill the audit's tables. A config has them if it has an Audit, though Names leaves them out.
const (
	AuditRuns    = auditPrefix + "runs"
	AuditFiles   = auditPrefix + "files"
	AuditRejects = auditPrefix + "rejects"
	auditPrefix  = "sluice_audit_"
)

// IsAudit reports whether a pipeline is one of the audit's.
func IsAudit(pipeline string) bool {
	return pipeline == AuditRuns || pipeline == AuditFiles || pipeline == AuditRejects
}

//go:embed audit.yaml
var auditPipelines []byte

// addAudit follows the checks, which are for what the user wrote.
func (d *decoder) addAudit(c *Config) {
	for name := range c.Pipelines {
		if IsAudit(name) && c.Audit != nil {
			d.refuse("pipelines."+name, "this name belongs to the audit; choose another")
		}
	}
	if c.Audit == nil {
		return
	}
	if !datasetName.MatchString(c.Audit.Dataset) {
		d.refuse("audit.dataset", "give a dataset, whose name has only letters, digits and _")
		return
	}
	text := strings.ReplaceAll(string(auditPipelines), "DATASET", c.Audit.Dataset)
	own, err := Parse("audit.yaml", []byte(text), Options{})
	if err != nil {
		d.refuse("audit", "%s", err)
		return
	}
	maps.Copy(own.Pipelines, c.Pipelines)
	c.Pipelines = own.Pipelines
}
