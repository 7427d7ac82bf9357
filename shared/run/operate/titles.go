package operate

import (
	"strings"

	"github.com/bqsluice/sluice/shared/durable/ledger"
	"github.com/bqsluice/sluice/shared/durable/step"
)

// titles say in users' words what a run was doing. A name takes the first title whose prefix it has.
type titles []struct{ prefix, title string }

func (t titles) of(name, otherwise string) string {
	for _, known := range t {
		if strings.HasPrefix(name, known.prefix) {
			return known.title
		}
	}
	return otherwise
}

// stepTitles are of the work that leads up to each entry of a journal.
var stepTitles = titles{
	{"start", "starting"},
	{ledger.TicketStep, "joining the queue"},
	{ledger.WaitingStep, "waiting for its turn"},
	{ledger.TurnStep, "waiting for its turn"},
	{step.SignalPrefix + "join", "waiting to share a commit"},
	{step.SignalPrefix + "call", "waiting for its turn"},
	{step.StopSignal, "until it was asked to stop"},
	{step.SignalPrefix + "taking", "waiting for the caller"},
	{step.SignalPrefix + "delivered", "sending rows to the caller"},
	{"files", "listing the files"},
	{"plan", "looking at the input"},
	{"round 1", "choosing the types"},
	{"round", "checking the rows"},
	{"shards", "reading the rows"},
	{"position", "reading the cursor"},
	{"cursor", "reading the cursor"},
	{"offer", "making the rows ready"},
	{"stage", "making a staging table"},
	{"dataset", "finding the dataset"},
	{"table", "reading the table's columns"},
	{"commit streams", "committing the streams"},
	{"streams committed", "committing the streams"},
	{"publish", "delivering the output"},
	{"remembered", "remembering what was loaded"},
	{"outcome", "writing the report"},
	{"handed on", "archiving"},
	{"notified", "notifying"},
	{"tidied", "cleaning up"},
	{"closed", "cleaning up"},
}

var jobTitles = titles{
	{"load stage", "loading the staging table"},
	{"load", "loading into the table"},
	{"probe", "checking the staged rows"},
	{"newest", "finding the table's newest row"},
	{"shrink", "counting the rows that would go"},
	{"tally", "counting the changes"},
	{"deleted versions", "counting the changes"},
	{"commit", "writing to the table"},
	{"cursor", "finding the cursor's new value"},
	{"lookup", "reading a lookup's rows"},
	{"query", "running the query"},
	{"extract", "extracting the table"},
	{"pre_sql", "running pre_sql"},
	{"post_sql", "running post_sql"},
	{"to.sql", "running to.sql"},
}

func stepTitle(name string) string {
	name = strings.TrimPrefix(name, step.BindingPrefix)
	if strings.Contains(name, "#") {
		return JobTitle(name[strings.Index(name, ":")+1:])
	}
	return stepTitles.of(name, "preparing")
}

// JobTitle words the step of a BigQuery job, such as load#2.
func JobTitle(name string) string {
	name, attempt, _ := strings.Cut(name, "#")
	title := jobTitles.of(name, "a BigQuery job ("+name+")")
	if strings.HasSuffix(name, " partitions") {
		title = "finding the " + name
	}
	if attempt != "1" {
		title += ", try " + attempt
	}
	return title
}
