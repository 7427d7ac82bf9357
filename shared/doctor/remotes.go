package doctor

import (
	"context"

	"github.com/bqsluice/sluice/shared/config"
	"github.com/bqsluice/sluice/shared/config/pattern"
	"github.com/bqsluice/sluice/shared/remote"
)

// checkRemotes signs in to each remote that a pipeline uses. It writes nothing there.
func (e *examination) checkRemotes(ctx context.Context) {
	for _, name := range e.Config.Names() {
		p := e.Config.Pipelines[name]
		for _, use := range []struct {
			uri   string
			reach func(context.Context, string) error
		}{{p.Trigger.Files, e.listRemote}, {p.To.Files, e.signIn}} {
			if config.IsRemote(use.uri) {
				reach := func(ctx context.Context) (string, error) { return "", use.reach(ctx, use.uri) }
				e.check(ctx, name+" reaches "+use.uri, "", reach)
			}
		}
	}
}

func (e *examination) listRemote(ctx context.Context, uri string) error {
	glob, err := pattern.Compile(uri, nil)
	if err != nil {
		return err
	}
	server, err := remote.Open(e.Config.Remotes, uri)
	if err != nil {
		return err
	}
	defer server.Close()
	_, err = server.List(ctx, glob)
	return err
}

func (e *examination) signIn(ctx context.Context, uri string) error {
	server, err := remote.NewSFTP(e.Config.Remotes, uri)
	if err != nil {
		return err
	}
	defer server.Close()
	_, err = server.Exists(ctx, uri) // The first run makes the folder.
	return err
}
