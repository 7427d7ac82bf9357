package remote

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/idtoken"
	"google.golang.org/api/option"

	"github.com/bqsluice/sluice/shared/failure"
)

// GivenToken is SLUICE_ID_TOKEN, or nil if that is not set.
func GivenToken() oauth2.TokenSource {
	token := strings.TrimSpace(os.Getenv("SLUICE_ID_TOKEN"))
	if token == "" {
		return nil
	}
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})
}

// IDTokens proves to Cloud Run who calls an address: with SLUICE_ID_TOKEN if it is set, else with a service
// account's credentials, else as the person who is signed in to gcloud.
func IDTokens(ctx context.Context, audience string, credentials ...option.ClientOption) oauth2.TokenSource {
	if given := GivenToken(); given != nil {
		return given
	}
	if tokens, err := idtoken.NewTokenSource(ctx, audience, credentials...); err == nil {
		return tokens
	}
	// Google's library makes no ID tokens from a person's credentials.
	return oauth2.ReuseTokenSource(nil, gcloudTokens{ctx})
}

type gcloudTokens struct{ ctx context.Context }

func (g gcloudTokens) Token() (*oauth2.Token, error) {
	token, err := exec.CommandContext(g.ctx, "gcloud", "auth", "print-identity-token").Output()
	if err != nil {
		return nil, failure.New("there is no ID token: run `gcloud auth login`, or set SLUICE_ID_TOKEN (%w)", err)
	}
	// gcloud may hand out a token that it has held for a while.
	return &oauth2.Token{AccessToken: strings.TrimSpace(string(token)), Expiry: time.Now().Add(2 * time.Minute)}, nil
}
