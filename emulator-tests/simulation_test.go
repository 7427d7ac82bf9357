package emulatortests

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bqsluice/sluice/shared/config"
)

var (
	seeds     = flag.Int("seeds", 0, "how many seeds the simulation runs; by default two for each scenario")
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
)

// scenario is one way to use Sluice, with its model.
type scenario struct {
	name string
	// pipelines are configured before play. They spell out even the defaults that they are there to try.
	pipelines string
	// play draws inputs, runs the pipelines, and compares what comes of it with the model.
	play func(*world, *rand.Rand)
}

func scenarios() []scenario {
	return slices.Concat(
		writeScenarios(), mismatchScenarios(), readScenarios(), lookupScenarios(),
		burstScenarios(),
		lakeScenarios(), deliveryScenarios(), ruleScenarios(), triggerScenarios(), hazardScenarios(), remoteScenarios(),
		maskScenarios(),
	)
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// TestSimulation runs the real functions on three instances and a virtual clock, with faults in front of
// every service, and kills requests between any two calls. Tables, files and counts must equal a model's.
// Seeds take the scenarios in turn. A seed fixes the inputs and the dice: replay one with -seed N -seeds 1.
func TestSimulation(t *testing.T) {
	all := scenarios()
	count := cmp.Or(*seeds, 2*len(all))
	var mu sync.Mutex
	var runs, faults, kills int
	t.Cleanup(func() { t.Logf("%d seeds: %d runs, %d faults, %d kills", count, runs, faults, kills) })
	for i := range uint64(count) {
		seed := *firstSeed + i
		chosen := all[seed%uint64(len(all))]
		t.Run(fmt.Sprint(seed, " ", chosen.name), func(t *testing.T) {
			t.Parallel()
			w := setup{seed: seed, faults: 0.03, kills: 0.03, instances: 3}.world(t, chosen.pipelines)
			chosen.play(w, rand.New(rand.NewPCG(seed, 3)))
			mu.Lock()
			defer mu.Unlock()
			runs += len(w.reports())
			kills += w.wire.kills
			for _, count := range w.faults.Counts() {
				faults += count
			}
		})
	}
}

// TestTheSimulationTriesEveryChoice fails when the config gains a value, or a kind of trigger, that no scenario has.
func TestTheSimulationTriesEveryChoice(t *testing.T) {
	tried := map[string]bool{}
	for _, one := range scenarios() {
		var pipelines map[string]any
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(one.pipelines, "\t", "")), &pipelines); err != nil {
			t.Fatalf("%s: %v", one.name, err)
		}
		for _, pipeline := range pipelines {
			noteSettings(tried, "", pipeline)
		}
	}
	var root schemaNode
	if err := json.Unmarshal([]byte(config.JSONSchema()), &root); err != nil {
		t.Fatal(err)
	}
	var pipeline schemaNode
	if err := json.Unmarshal(root.Properties["pipelines"].AdditionalProperties, &pipeline); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{
		"kind", "sync", "trigger", "errors.policy", "from.via", "lookup.cache",
		"to.mode", "to.action", "to.strategy", "to.disposition", "to.on_mismatch",
		"to.missing", "to.absent", "expect",
	} {
		choices := pipeline.choices(strings.Split(key, "."))
		if len(choices) == 0 {
			t.Errorf("the config's schema has no choices for %s", key)
		}
		for _, choice := range choices {
			if !tried[key+"."+choice] {
				t.Errorf("no scenario has %s: %s; add one, with its model", key, choice)
			}
		}
	}
}

// noteSettings adds the path of every key and value, such as to.mode and to.mode.merge.
func noteSettings(paths map[string]bool, prefix string, setting any) {
	section, isSection := setting.(map[string]any)
	if !isSection {
		paths[prefix+fmt.Sprint(setting)] = true
	}
	for key, value := range section {
		paths[prefix+key] = true
		noteSettings(paths, prefix+key+".", value)
	}
}

// schemaNode is a part of the config's JSON Schema.
type schemaNode struct {
	Enum                 []string
	AnyOf                []schemaNode
	Properties           map[string]schemaNode
	AdditionalProperties json.RawMessage
}

// choices gives the values that a key may have or, for a section, its keys.
func (n schemaNode) choices(path []string) (found []string) {
	for _, form := range n.AnyOf {
		found = append(found, form.choices(path)...)
	}
	if len(path) > 0 {
		return append(found, n.Properties[path[0]].choices(path[1:])...)
	}
	for key := range n.Properties {
		found = append(found, key)
	}
	return append(found, n.Enum...)
}
