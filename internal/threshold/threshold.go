// Package threshold sets a struct of numeric thresholds by the names that users know them by.
package threshold

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Override sets fields of a struct of float64, each of which has its name in a "key" tag.
func Override[T any](thresholds T, values map[string]float64) (T, error) {
	if len(values) == 0 {
		return thresholds, nil
	}
	fields := reflect.ValueOf(&thresholds).Elem()
	keys := Keys[T]()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		i := slices.Index(keys, key)
		if i < 0 {
			return thresholds, UnknownName("key", key, keys)
		}
		if err := Check(key, values[key]); err != nil {
			return thresholds, err
		}
		fields.Field(i).SetFloat(values[key])
	}
	return thresholds, nil
}

// Keys returns the names of a struct's thresholds, in the order of its fields.
func Keys[T any]() (keys []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		keys = append(keys, field.Tag.Get("key"))
	}
	return keys
}

// Check reports a value that a threshold of this name cannot have.
func Check(key string, value float64) error {
	switch {
	case value < 0 || math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("%s is %v, but must be zero or more, and finite", key, value)
	case value > 1 && strings.HasSuffix(key, "_share"):
		return fmt.Errorf("%s is %v, but a share lies between 0 and 1: write 0.3 for 30%%", key, value)
	}
	return nil
}

// UnknownName returns an error that lists the names to choose from.
func UnknownName[S ~string](what string, name S, known []S) error {
	var list []string
	for _, k := range known {
		list = append(list, string(k))
	}
	return fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(list, ", "))
}
