package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// browser is a tab of chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	*user
	commands *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

type object = map[string]any

func (u *user) browser() *browser {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		u.Skip("chromium is not on PATH")
	}
	profile, err := os.MkdirTemp("", "sluice-chromium-")
	u.ok(err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + profile, "--remote-debugging-pipe", "--hide-scrollbars",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	u.ok(err)
	replies, theirReplies, err := os.Pipe()
	u.ok(err)
	process := exec.Command(chromium, args...)
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	u.ok(errors.Join(process.Start(), theirCommands.Close(), theirReplies.Close()))
	u.ok(replies.SetReadDeadline(time.Now().Add(5 * time.Minute)))
	u.Cleanup(func() {
		// The browser ends with its pipes. Its helpers may still be writing to the profile.
		_ = errors.Join(commands.Close(), replies.Close(), process.Wait(), os.RemoveAll(profile))
	})
	b := &browser{user: u, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.send("Target.createTarget", object{"url": "about:blank"})
	attached := b.send("Target.attachToTarget", object{"targetId": tab["targetId"], "flatten": true})
	b.session = attached["sessionId"].(string)
	b.send("Log.enable", nil)
	b.send("Runtime.enable", nil)
	b.send("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	b.resize(1280)
	return b
}

// try makes a call. A script's error, or a breach of the content policy, fails the test whenever it comes.
func (b *browser) try(method string, params object) (object, error) {
	b.Helper()
	b.lastID++
	call := object{"id": b.lastID, "method": method, "params": params}
	if params == nil {
		delete(call, "params")
	}
	if b.session != "" {
		call["sessionId"] = b.session
	}
	encoded, err := json.Marshal(call)
	b.ok(err)
	_, err = b.commands.Write(append(encoded, 0))
	b.ok(err)
	for {
		text, err := b.replies.ReadString(0)
		b.ok(err)
		var message struct {
			ID     int
			Method string
			Result object
			Error  *struct{ Message string }
		}
		b.ok(json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &message))
		switch {
		case message.Method == "Runtime.exceptionThrown",
			message.Method == "Log.entryAdded" && strings.Contains(text, "Content Security Policy"):
			b.Errorf("the browser complained: %s", text)
		case message.ID == b.lastID && message.Error != nil:
			return nil, fmt.Errorf("%s: %s", method, message.Error.Message)
		case message.ID == b.lastID:
			return message.Result, nil
		}
	}
}

func (b *browser) send(method string, params object) object {
	b.Helper()
	result, err := b.try(method, params)
	b.ok(err)
	return result
}

// value gives what a script comes to, or nil if it throws or the page is changing.
func (b *browser) value(format string, args ...any) any {
	b.Helper()
	result, _ := b.try("Runtime.evaluate", object{"expression": fmt.Sprintf(format, args...), "returnByValue": true})
	outcome, _ := result["result"].(object)
	return outcome["value"]
}

func (b *browser) text() string {
	text, _ := b.value("document.readyState == 'complete' ? document.body.innerText : ''").(string)
	return text
}

// sees waits until the page has all of some texts.
func (b *browser) sees(texts ...string) {
	b.Helper()
	patience := time.Now().Add(time.Minute)
	for _, text := range texts {
		for !strings.Contains(b.text(), text) {
			if time.Now().After(patience) {
				b.Fatalf("no %q in:\n%s", text, b.text())
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func (b *browser) open(address string, texts ...string) {
	b.Helper()
	b.value("document.body.remove()") // Its texts must not pass for those of the next page.
	b.send("Page.navigate", object{"url": address})
	b.sees(texts...)
}

func (b *browser) resize(width int) {
	b.send("Emulation.setDeviceMetricsOverride",
		object{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
}

// place waits until the pointer could press the link or button that has some text, and gives where.
func (b *browser) place(text string) (point object) {
	b.Helper()
	const find = `(() => {
		const it = [...document.querySelectorAll("a, button, summary")].find((it) => it.innerText.includes(%q));
		it.scrollIntoView({block: "nearest"});
		const box = it.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
		return it.contains(document.elementFromPoint(x, y)) && document.readyState == "complete" ? {x, y} : null;
	})()`
	b.eventually("something to press that says "+text, func() bool {
		point, _ = b.value(find, text).(object)
		return point != nil
	})
	return point
}

func (b *browser) clickAt(point object) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.send("Input.dispatchMouseEvent",
			object{"type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1})
	}
}

func (b *browser) click(text string, then ...string) {
	b.Helper()
	b.clickAt(b.place(text))
	b.sees(then...)
}

func (b *browser) fill(selector, text string) {
	b.Helper()
	b.same(b.value("document.querySelector(%q).value = %q", selector, text), text)
}

// choose gives one of the user's files to the page's field for files.
func (b *browser) choose(name string) {
	found := b.send("Runtime.evaluate", object{"expression": `document.querySelector("[type=file]")`})
	field := found["result"].(object)["objectId"]
	b.send("DOM.setFileInputFiles", object{"objectId": field, "files": []string{filepath.Join(b.dir, name)}})
}

// check looks at the page on a desk's screen and a phone's. With SLUICE_TEST_SCREENSHOTS it keeps pictures there.
func (b *browser) check(name string) {
	b.Helper()
	const problem = `(() => {
		const isOff = (it) => it.getBoundingClientRect().right > innerWidth;
		if (document.querySelector("img")) return "markup from a file";
		if (document.body.innerHTML.includes("ZgotmplZ")) return "a value that the template refused";
		if (document.documentElement.scrollWidth > innerWidth) return "a page wider than the screen";
		return [...document.querySelectorAll(".status, button")].some(isOff) ? "a status or button off screen" : "";
	})()`
	for _, width := range []int{375, 1280} {
		b.resize(width)
		if found := b.value(problem); found != "" {
			b.Errorf("%s, %d wide, has %v", name, width, found)
		}
		if folder := os.Getenv("SLUICE_TEST_SCREENSHOTS"); folder != "" {
			b.photograph(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)))
		}
	}
}

func (b *browser) photograph(path string) {
	var picture []byte
	data := b.send("Page.captureScreenshot", object{"captureBeyondViewport": true})["data"]
	b.ok(json.Unmarshal(fmt.Appendf(nil, "%q", data), &picture))
	b.ok(os.WriteFile(path, picture, 0o600))
}
