package hudi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stack is what a stage's driver stack says. Unlike a label it cannot go stale,
// but Spark keeps only its innermost 20 frames.
type stack struct {
	hudi bool // it has a frame of Hudi's
	// blind means that it does not show who started the job: it is missing, pinned
	// by Structured Streaming, or that of a pool thread.
	blind  bool
	traits trait
	// step has the innermost phase, and the data table's operation.
	step
	metadataOp app.HudiOperation // the operation inside the metadata table

	executor string // the class of the data table's commit executor
	index    int    // an index into indexTypes, or its length
	// viaRecordIndex means that a frame is the record index's, even if that then called another index.
	viaRecordIndex bool
}

// frame is a line of a stack.
type frame struct {
	class   string
	runtime bool       // of Java, Scala or Spark
	rule    *frameRule // nil unless the frame is Hudi's
}

var noRule frameRule

// frameCache parses each line once. The stacks of one application share most of theirs.
type frameCache map[string]frame

func (c frameCache) frame(line string) frame {
	f, known := c[line]
	if known {
		return f
	}
	pkg, class, method := splitFrame(line)
	f = frame{class: class, runtime: isRuntime(pkg)}
	if strings.HasPrefix(pkg, "org.apache.hudi") || strings.HasPrefix(pkg, "org.apache.spark.sql.hudi") {
		f.rule = ruleFor(class, method)
	}
	c[line] = f
	return f
}

func (c frameCache) parseStack(details string) *stack {
	s := &stack{blind: true, index: len(indexTypes)}
	frames := make([]frame, 0, 20) // Hudi's alone
	for line := range strings.Lines(details) {
		switch f := c.frame(line); {
		case f.class == "DataStreamWriter":
			return &stack{blind: true, index: len(indexTypes)}
		case f.rule != nil:
			frames = append(frames, f)
			s.hudi, s.blind = true, false
		case !f.runtime:
			s.blind = false
		}
	}

	outer := 0 // frames[outer:] work on the data table
	for i, f := range frames {
		s.traits |= f.rule.traits
		if f.rule.traits.has(inMetadata) {
			outer = i + 1
		}
		if s.phase == "" {
			s.phase, s.sub = f.rule.phase, cmp.Or(f.rule.sub, s.sub)
		}
	}
	s.metadataOp, s.op = operationOf(frames[:outer]), operationOf(frames[outer:])
	for _, f := range frames[outer:] {
		s.index = min(s.index, indexOf(f.class))
		s.viaRecordIndex = s.viaRecordIndex || strings.HasPrefix(f.class, "SparkMetadataTable")
		if s.executor == "" && writeTypeOf(f.class) != "" {
			s.executor = f.class
		}
	}
	return s
}

// splitFrame takes "app//a.b.Class$Inner.lambda$method$0(Class.java:1)" apart into a.b, Class and method$0.
func splitFrame(line string) (pkg, class, method string) {
	line, _, _ = strings.Cut(strings.TrimSpace(line), "(")
	line = line[strings.LastIndexByte(line, '/')+1:]
	line, method = cutLast(line, '.')
	pkg, class = cutLast(line, '.')
	class, _, _ = strings.Cut(class, "$")
	return pkg, class, strings.TrimPrefix(strings.TrimPrefix(method, "lambda$"), "$anonfun$")
}

func cutLast(s string, sep byte) (before, after string) {
	i := strings.LastIndexByte(s, sep)
	return s[:max(i, 0)], s[i+1:]
}

func isRuntime(pkg string) bool {
	return slices.ContainsFunc([]string{"java.", "scala.", "org.apache.spark."}, func(prefix string) bool {
		return strings.HasPrefix(pkg+".", prefix)
	})
}

func ruleFor(class, method string) *frameRule {
	for i := range frameRules {
		if rule := &frameRules[i]; strings.HasPrefix(method, rule.method) && strings.Contains(class, rule.class) {
			return rule
		}
	}
	return &noRule
}

// operationOf returns the innermost table service, since writes run services inline
// and services roll back failed writes. Without one it is the innermost operation.
func operationOf(frames []frame) app.HudiOperation {
	var op app.HudiOperation
	for _, f := range frames {
		switch next := f.rule.op; {
		case f.rule.traits.has(outranks) && (op != app.OpRollback || next == app.OpRestore):
			return next
		case op == "", !isService(op) && isService(next):
			op = next
		}
	}
	return op
}

func isService(op app.HudiOperation) bool {
	return op != "" && op != app.OpWrite && op != app.OpStreamerSync && op != app.OpUnknown
}

func indexOf(class string) int {
	for i, rule := range indexTypes {
		if strings.Contains(class, rule.class) {
			return i
		}
	}
	return len(indexTypes)
}

// writeTypeOf names the write that a commit executor makes, or returns "" for another class.
func writeTypeOf(class string) string {
	if strings.HasSuffix(class, "CommitActionExecutor") {
		for _, rule := range writeTypes {
			if strings.Contains(class, rule.class) {
				return rule.writeType
			}
		}
	}
	return ""
}
