// Package config reads the config file.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/internal/threshold"
)

// Rules is the part of a config file that shapes rows. The analyzer declares it.
type Rules interface{ Validate() error }

// File is a config file, whose keys are those of both its parts.
type File[R Rules] struct {
	Rules  R      `yaml:",inline"`
	Report Report `yaml:",inline"`
}

// Load reads a config file. An empty path gives the defaults.
func Load[R Rules](path string) (File[R], error) {
	if path == "" {
		return File[R]{}, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return File[R]{}, fmt.Errorf("read config: %w", err)
	}
	config, err := Parse[R](data)
	if err != nil {
		return File[R]{}, fmt.Errorf("config %s: %w", path, err)
	}
	return config, nil
}

// Parse reads and validates YAML or JSON, in UTF-8 or, with a byte-order mark, UTF-16.
func Parse[R Rules](data []byte) (File[R], error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var config File[R]
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return config, cmp.Or(config.Rules.Validate(), config.Report.Validate())
		} else if err != nil {
			return File[R]{}, err
		}
		root := document.Content[0]
		if root.Tag == "!!null" {
			continue
		}
		if seen {
			return File[R]{}, fmt.Errorf("line %d: a second document; remove the --- above it", root.Line)
		}
		seen = true
		if err := checkShape(root, reflect.TypeFor[File[R]](), "the file"); err != nil {
			return File[R]{}, err
		}
		if err := root.Decode(&config); err != nil {
			return File[R]{}, err
		}
	}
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
	case kind == reflect.Pointer:
		return checkShape(node, t.Elem(), name)
	case kind == reflect.Float64:
		if !decimal.MatchString(node.Value) {
			return wrong(fmt.Sprintf("a plain number such as 1500 or 0.25, not %q", node.Value))
		}
		if node.Style != 0 {
			return wrong("a number without quotes")
		}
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
			known, types := keysOf(t)
			i := slices.Index(known, key.Value)
			if i < 0 {
				return fmt.Errorf("line %d: %w", key.Line, threshold.UnknownName("key", key.Value, known))
			}
			valueType = types[i]
		}
		if err := checkShape(value, valueType, key.Value); err != nil {
			return err
		}
	}
	return nil
}

// keysOf returns the keys of a struct, those of its inline parts included, and the type of each.
func keysOf(t reflect.Type) (keys []string, types []reflect.Type) {
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); key != ",inline" {
			keys, types = append(keys, key), append(types, field.Type)
			continue
		}
		inlineKeys, inlineTypes := keysOf(field.Type)
		keys, types = append(keys, inlineKeys...), append(types, inlineTypes...)
	}
	return keys, types
}
