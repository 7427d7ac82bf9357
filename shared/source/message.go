package source

import (
	"context"
	"io"
	"time"

	"github.com/bqsluice/sluice/shared/durable/blob"
	"github.com/bqsluice/sluice/shared/format/input"
)

// MessageBody is the Body of a file that is made of Pub/Sub messages.
const MessageBody = "message"

// Message is a Pub/Sub message whose body is a span of a file's object. A file of several has one line of JSON for
// each.
type Message struct {
	ID        string    `json:"id"`
	Published time.Time `json:"at,omitzero"`
	// Repeatable says that the ID is the sender's own, which may be published again at a later time.
	Repeatable bool `json:"repeatable,omitempty"`
	// Line says that it is one line of JSON, and may be read together with others.
	Line   bool  `json:"line,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size"`
}

// Name is what errors call the message.
func (m Message) Name() string { return "message " + m.ID }

// MessageAt gives the message that holds a line of the file, and which of its own lines that is.
func (f File) MessageAt(line int64) (Message, int64) {
	if len(f.Messages) == 1 {
		return f.Messages[0], line
	}
	return f.Messages[min(max(int(line), 1), len(f.Messages))-1], 1
}

// IsGroup reports whether the file is several messages.
func (f File) IsGroup() bool { return len(f.Messages) > 1 }

// Content gives the bytes of a small file, or the bodies of a file's messages.
func (f File) Content(ctx context.Context, store *blob.Store) ([]byte, error) {
	whole, err := store.Recall(ctx, f.Current())
	if err != nil || len(f.Messages) == 0 {
		return whole, err
	}
	content := make([]byte, 0, f.Length())
	for _, message := range f.Messages {
		content = append(content, whole[message.Offset:message.Offset+message.Size]...)
	}
	return content, nil
}

// Length is how many bytes a reader gets.
func (f File) Length() (length int64) {
	if len(f.Messages) == 0 {
		return f.Size
	}
	for _, message := range f.Messages {
		length += message.Size
	}
	return length
}

// IsHeldWhole reports whether one call fetches the file for all its readers.
func (f File) IsHeldWhole() bool {
	isSmall := f.Size > 0 && f.Size <= blob.Small && f.Generation != 0
	return f.local == nil && (isSmall || len(f.Messages) > 0)
}

func (f File) heldWhole(store *blob.Store) input.File {
	open := func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		content, err := f.Content(ctx, store)
		if err != nil {
			return nil, err
		}
		return input.Bytes(f.Name(), content).Range(ctx, offset, length)
	}
	return input.File{Name: f.Name(), Size: f.Length(), Range: open}
}

// CountMessages counts the messages in some files.
func CountMessages(files []File) (count int) {
	for _, file := range files {
		count += len(file.Messages)
	}
	return count
}

// Brief leaves out the list of a group's messages.
func (f File) Brief() File {
	if f.IsGroup() {
		f.Messages = nil
	}
	return f
}

// Length is how many bytes the readers of some files get.
func Length(files []File) (length int64) {
	for _, file := range files {
		length += file.Length()
	}
	return length
}

// Apart gives each message as a file of its own, and numbers the files' places anew.
func Apart(files []File) (singles []File) {
	for _, file := range files {
		messages := file.Messages
		for i := range max(len(messages), 1) {
			file.Messages = messages[i:min(i+1, len(messages))]
			file.Place = len(singles) + 1
			singles = append(singles, file)
		}
	}
	return singles
}
