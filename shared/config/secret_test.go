package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/bqsluice/sluice/shared/config"
)

func TestASecretIsNeitherStoredNorPrinted(t *testing.T) {
	var current config.Pipeline
	current.From.PGP = &config.Decryption{Key: "sesame", Signer: "now"}
	current.Notify.URL = "https://example.org/sesame"
	stored, err := json.Marshal(current)
	if err != nil {
		t.Fatal(err)
	}
	var shown strings.Builder
	fmt.Fprintf(&shown, "%s %v %+[2]v %#[2]v %q", stored, *current.From.PGP, current.Notify.URL)
	slog.New(slog.NewTextHandler(&shown, nil)).Info("", "url", current.Notify.URL, "pipeline", current)
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "url", current.Notify.URL, "pipeline", current)
	if strings.Contains(shown.String(), "sesame") {
		t.Error(shown.String())
	}

	var order config.Pipeline
	if err := json.Unmarshal(stored, &order); err != nil {
		t.Fatal(err)
	}
	current.From.PGP.Signer = "later"
	restored := config.WithSecrets(order, current)
	same(t, *restored.From.PGP, config.Decryption{Key: "sesame", Signer: "now"})
	same(t, restored.Notify.URL, current.Notify.URL)
	// The stored settings are as they were, and a secret that has gone is never taken for an empty one.
	if _, err := config.WithSecrets(order, config.Pipeline{}).From.PGP.Key.Reveal("from.pgp.key"); err == nil {
		t.Error("a secret that the config no longer has was revealed")
	}
}
