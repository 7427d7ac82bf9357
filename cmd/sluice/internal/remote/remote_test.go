package remote_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/option"

	"github.com/bqsluice/sluice/cmd/sluice/internal/remote"
	"github.com/bqsluice/sluice/shared/run/order"
)

// madeUpAccount is a key whose tokens come from the given address.
func madeUpAccount(t *testing.T, tokenURL string) option.ClientOption {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	account, _ := json.Marshal(map[string]string{
		"type":         "service_account",
		"client_email": "nobody@example.test",
		"token_uri":    tokenURL,
		"private_key": string(
			pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		),
	})
	return option.WithAuthCredentialsJSON(option.ServiceAccount, account)
}

func TestCallsCarryAnIDTokenAndRepeatUnderOneKey(t *testing.T) {
	t.Setenv("SLUICE_ID_TOKEN", "")
	t.Setenv("PATH", "") // No gcloud stands in for the made-up account.
	encode := base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{}`)) + "." + encode(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(time.Hour).Unix())) +
		".signature"
	var keys []string
	var claims []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			claims, _ = base64.RawURLEncoding.DecodeString(strings.Split(r.FormValue("assertion"), ".")[1])
			fmt.Fprintf(w, `{"id_token": %q}`, token)
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusForbidden)
		default:
			if keys = append(keys, r.Header.Get("Idempotency-Key")); len(keys) == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, `{"run": "r1"}`)
		}
	}))
	defer server.Close()

	tokens := remote.IDTokens(t.Context(), server.URL, madeUpAccount(t, server.URL+"/token"))
	report, err := remote.New(server.URL, tokens).Start(t.Context(), order.Request{Pipeline: "p"})
	if err != nil || report.Run != "r1" || len(keys) != 2 || keys[0] != keys[1] ||
		!strings.Contains(string(claims), `"target_audience":"`+server.URL) {
		t.Errorf("got %+v, %v, keys %q, claims %s", report, err, keys, claims)
	}
	if _, err := remote.New(server.URL, nil).Report(t.Context(), "r1"); err == nil ||
		!strings.Contains(err.Error(), "roles/run.invoker") {
		t.Errorf("without a token, got %v", err)
	}
}
