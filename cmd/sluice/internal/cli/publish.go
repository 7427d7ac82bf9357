package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bqsluice/sluice/cmd/sluice/internal/session"
	"github.com/bqsluice/sluice/shared/gcp/topics"
)

// maxMessageBytes is Pub/Sub's limit.
const maxMessageBytes = 10_000_000

func (a *app) publishCommand() *cobra.Command {
	var attributes []string
	command := &cobra.Command{
		Use:   "publish TOPIC DATA",
		Short: "Send a message to a Pub/Sub topic",
		Long: "Sends DATA as one message, and prints its ID. With - for DATA, it reads standard input.\n" +
			"Locally, sluice dev must be running, since triggers fire only under it.",
		Example: `  sluice publish events '{"id": 1, "kind": "click"}'` + "\n  sluice publish events - < event.json",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			message, err := a.messageOf(args[1], attributes)
			if err != nil {
				return err
			}
			cfg, err := a.looseConfig()
			if err != nil {
				return err
			}
			return a.inSession(command.Context(), cfg, func(ctx context.Context, s *session.Session) error {
				return a.publish(ctx, s, args[0], message)
			})
		},
	}
	command.Flags().StringArrayVar(&attributes, "attribute", nil, "give the message an attribute, as `NAME=VALUE`")
	return command
}

func (a *app) messageOf(data string, attributes []string) (message *topics.Message, err error) {
	message = &topics.Message{Data: []byte(data)}
	if message.Attributes, err = pairs("--attribute", attributes); err != nil {
		return nil, err
	}
	if data == "-" {
		message.Data, err = io.ReadAll(io.LimitReader(a.in, maxMessageBytes+1))
	}
	if len(message.Data) > maxMessageBytes {
		return nil, usage("a message holds at most 10 MB; load more than that as a file")
	}
	return message, err
}

func (a *app) publish(ctx context.Context, s *session.Session, topic string, message *topics.Message) error {
	if a.target == targetLocal && !s.UnderDev {
		return usage("nothing would receive the message: start sluice dev first, on the same --state")
	}
	publisher := topics.New(s.Endpoints, s.Project)
	ids, err := publisher.PublishForIDs(ctx, topic, message)
	if err := errors.Join(err, publisher.Close()); err != nil {
		return err
	}
	if a.json {
		return printJSON(a.out, map[string]string{"message_id": ids[0]})
	}
	_, err = fmt.Fprintln(a.out, ids[0])
	return err
}
