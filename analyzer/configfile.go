package analyzer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/internal/usertext"
)

// LoadConfig reads a config file. An empty path gives the defaults.
func LoadConfig(path string) (Config, error) {
	if path == "" {
		return Config{}, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("read config: %w", err)
	}
	config, err := ParseConfig(data)
	if err != nil {
		return Config{}, fmt.Errorf("config %s: %w", path, err)
	}
	return config, nil
}

// ParseConfig reads and validates YAML or JSON, in UTF-8 or, with a byte-order mark, UTF-16.
func ParseConfig(data []byte) (Config, error) {
	text, err := usertext.Decode(data)
	if err != nil {
		return Config{}, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var config Config
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return config, config.Validate()
		} else if err != nil {
			return Config{}, withLikelyCause(err, text)
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if seen {
			return Config{}, fmt.Errorf("line %d: a second document; remove the --- above it", root.Line)
		}
		seen = true
		if err := checkShape(root, reflect.TypeFor[Config](), "the file"); err != nil {
			return Config{}, err
		}
		if err := root.Decode(&config); err != nil {
			return Config{}, err
		}
	}
}

// withLikelyCause names what pasting or an editor left behind, which YAML's own errors do not.
func withLikelyCause(err error, text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Errorf("%w; line %d is indented with a tab: use spaces", err, number)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("%w; line %d has a no-break space: type a plain one", err, number)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%w; line %d is a Markdown fence: remove it", err, number)
		}
	}
	return err
}

// decimal leaves out what YAML would silently misread: 010 is octal and an empty value is 0.
var decimal = regexp.MustCompile(`^[-+]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?$`)

// checkShape holds node to the type that it will be decoded into, so that
// errors speak of the user's keys and lines instead of Go's types.
func checkShape(node *yaml.Node, t reflect.Type, name string) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	wrong := func(want string) error { return fmt.Errorf("line %d: %s must be %s", node.Line, name, want) }
	switch kind := t.Kind(); {
	case kind == reflect.Float64:
		if !decimal.MatchString(node.Value) {
			return wrong(fmt.Sprintf("a plain number such as 1500 or 0.25, not %q", node.Value))
		}
		node.Tag, node.Style = "", 0 // a quoted number is a number
	case node.Tag == "!!null":
	case kind == reflect.String:
		if node.Kind != yaml.ScalarNode {
			return wrong("text; put it in single quotes")
		}
		if node.Style == 0 && strings.IndexAny(node.Value, "\u2018\u201c") == 0 {
			return wrong("in straight quotes, not curly ones")
		}
	case kind == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return wrong("a list")
		}
		for _, item := range node.Content {
			if err := checkShape(item, t.Elem(), "an item of "+name); err != nil {
				return err
			}
		}
	case node.Kind != yaml.MappingNode:
		return wrong(`"key: value" lines`)
	default:
		return checkEntries(node, t)
	}
	return nil
}

func checkEntries(mapping *yaml.Node, t reflect.Type) error {
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		var valueType reflect.Type
		if t.Kind() == reflect.Map {
			valueType = t.Elem()
		} else {
			known := tags(t, "yaml")
			i := slices.Index(known, key.Value)
			if i < 0 {
				return fmt.Errorf("line %d: %w", key.Line, unknownName("key", key.Value, known))
			}
			valueType = t.Field(i).Type
		}
		if err := checkShape(value, valueType, key.Value); err != nil {
			return err
		}
	}
	return nil
}
