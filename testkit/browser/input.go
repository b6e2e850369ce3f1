package browser

import (
	"fmt"
)

// pointAt scrolls the element that an expression gives into view, and returns a point at which it is topmost.
func (t *Tab) pointAt(element string) map[string]any {
	t.tb.Helper()
	t.Eval(`(` + element + `).scrollIntoView({ block: "center", inline: "nearest" })`)
	var x, y float64
	_, err := fmt.Sscan(t.Eval(`((element) => {
		const box = element.getClientRects()[0], [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
		if (!element.contains(document.elementFromPoint(x, y))) throw new Error("something else lies over it");
		return x + " " + y;
	})(`+element+`)`), &x, &y)
	t.check(err)
	return map[string]any{"x": x, "y": y}
}

// Click clicks an element with the mouse, as a reader would. It must be visible.
func (t *Tab) Click(element string) {
	t.tb.Helper()
	at := t.pointAt(element)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		t.call("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1}, nil)
	}
}

// Tap touches an element with a finger.
func (t *Tab) Tap(element string) {
	t.tb.Helper()
	at := t.pointAt(element)
	t.call("Input.dispatchTouchEvent", map[string]any{"type": "touchStart", "touchPoints": []any{at}}, nil)
	t.call("Input.dispatchTouchEvent", map[string]any{"type": "touchEnd", "touchPoints": []any{}}, nil)
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}

// Press presses and releases Tab, Enter, End, Home, ArrowLeft or ArrowRight.
func (t *Tab) Press(key string) {
	t.tb.Helper()
	for _, kind := range []string{"keyDown", "keyUp"} {
		event := map[string]any{"type": kind, "key": key, "code": key, "windowsVirtualKeyCode": keyCodes[key]}
		if key == "Enter" && kind == "keyDown" {
			event["text"] = "\r"
		}
		t.call("Input.dispatchKeyEvent", event, nil)
	}
}

// Type writes into the element that has the focus.
func (t *Tab) Type(text string) {
	t.tb.Helper()
	t.call("Input.insertText", map[string]any{"text": text}, nil)
}

// maxTabs is more stops than any page should have before something that matters.
const maxTabs = 150

// TabTo presses Tab until an element has the focus.
func (t *Tab) TabTo(element string) {
	t.tb.Helper()
	for presses := 0; t.Eval(`document.activeElement === (`+element+`)`) != "true"; presses++ {
		if presses == maxTabs {
			t.tb.Fatalf("Tab does not reach %s", element)
		}
		t.Press("Tab")
	}
}
