package config

import "github.com/bqsluice/sluice/shared/failure"

// Blame names the setting whose SQL BigQuery refused as part of a statement, with the position in the setting's own
// text. Any other error is left as it is.
func (p Pipeline) Blame(err error, statement string) error {
	if !failure.Final(err) {
		return err
	}
	key, message := p.Snippets().Blame(err.Error(), statement)
	if key == "" {
		return err
	}
	return failure.New("%s: %s", key, message)
}
