package rewrite

import (
	"fmt"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// rewriter builds a new tree, and leaves the parsed one as it was.
type rewriter struct {
	marker             string
	firstPassVariables []*variable // the variables that the first pass found, in order of declaration
	variables          []*variable
	visible            map[string]*variable
	active             []*variable // in scope, innermost last
	function           *function
	sites              []Site

	line, depth, functions, searchSteps int
}

// function holds what is known about the function that is being rewritten.
type function struct {
	hasVarargs, readsVarargs bool
	nodes, loops, locals     int
	constants                map[any]int // the position of each constant in the library's list
}

// variable is a local variable.
type variable struct {
	name     string
	register string // its unique name in the new tree
	owner    *function
	shadows  *variable

	used, captured, assigned, boxed bool
}

func newRewriter(marker string, firstPassVariables []*variable) *rewriter {
	return &rewriter{
		marker:             marker,
		firstPassVariables: firstPassVariables,
		visible:            map[string]*variable{},
		sites:              []Site{{Line: 1}}, // Site 0 is for nodes that cannot fail.
	}
}

func (r *rewriter) chunk(statements []ast.Stmt) []ast.Stmt {
	r.function = &function{hasVarargs: true, constants: map[any]int{}}
	return r.block(statements)
}

func (r *rewriter) fail(format string, args ...any) {
	panic(sourceError{r.line, fmt.Sprintf(format, args...)})
}

// enter checks a node against the limits on depth and size. Each call must be paired with leave.
func (r *rewriter) enter(node ast.PositionHolder) {
	r.line = node.Line()
	r.depth++
	if r.depth > maxDepth {
		r.fail("chunk has too many syntax levels")
	}
	r.function.nodes++
	if r.function.nodes > maxNodes {
		r.fail("function or expression too complex")
	}
}

func (r *rewriter) leave() { r.depth-- }

// useConstant counts the steps that the library will take to find a constant.
func (r *rewriter) useConstant(value any) {
	position, ok := r.function.constants[value]
	if !ok {
		position = len(r.function.constants)
		r.function.constants[value] = position
	}
	r.searchSteps += position
	if r.searchSteps > maxSearchSteps {
		r.fail("constant table overflow")
	}
}

func (r *rewriter) declare(name string) *variable {
	const maxLocals = 200
	r.function.locals++
	if r.function.locals > maxLocals {
		r.fail("function has more than %d local variables", maxLocals)
	}
	number := len(r.variables)
	v := &variable{name: name, register: strconv.Itoa(number), owner: r.function, shadows: r.visible[name]}
	if r.firstPassVariables != nil {
		v.boxed = r.firstPassVariables[number].captured && r.firstPassVariables[number].assigned
	}
	r.variables, r.active = append(r.variables, v), append(r.active, v)
	r.visible[name] = v
	return v
}

// declareAll declares local variables. It returns their names in the new tree, and the statements
// that must follow the declaration to box them.
func (r *rewriter) declareAll(names []string) (registers []string, boxing []ast.Stmt) {
	for _, name := range names {
		v := r.declare(name)
		registers = append(registers, v.register)
		if v.boxed {
			box := &ast.TableExpr{Fields: []*ast.Field{{Value: identifier(v.register)}}}
			boxing = append(boxing, assignment(identifier(v.register), box))
		}
	}
	return registers, boxing
}

// closeScope ends the scope of all active variables except the first count.
func (r *rewriter) closeScope(count int) {
	for len(r.active) > count {
		v := r.active[len(r.active)-1]
		r.active = r.active[:len(r.active)-1]
		r.visible[v.name] = v.shadows
		v.owner.locals--
	}
}

// resolve returns the local variable that a name refers to, or nil if the name is a global.
func (r *rewriter) resolve(name string) *variable {
	v := r.visible[name]
	if v == nil {
		return nil
	}
	v.used = true
	if v.owner != r.function {
		v.captured = true
	}
	return v
}

// storage is the expression that reads or writes v.
func (r *rewriter) storage(v *variable) ast.Expr {
	if v.boxed {
		return &ast.AttrGetExpr{Object: identifier(v.register), Key: r.number(1)}
	}
	return identifier(v.register)
}

// site returns the number of a new site.
func (r *rewriter) site(line int, operands ...Operand) int {
	r.sites = append(r.sites, Site{Line: line, Operands: operands})
	return len(r.sites) - 1
}

// describe names a parsed expression for error messages.
func (r *rewriter) describe(expression ast.Expr) Operand {
	switch e := expression.(type) {
	case *ast.IdentExpr:
		switch v := r.visible[e.Value]; {
		case v == nil:
			return Operand{"global", e.Value}
		case v.owner == r.function:
			return Operand{"local", e.Value}
		}
		return Operand{"upvalue", e.Value}
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return Operand{"field", key.Value}
		}
		return Operand{"field", "?"}
	}
	return Operand{}
}

func (r *rewriter) placeholder(operator Operator) string {
	return r.marker + strconv.Itoa(int(operator))
}

// callOperator returns a call of an operator that yields one result.
func (r *rewriter) callOperator(operator Operator, site int, args ...ast.Expr) *ast.FuncCallExpr {
	return at(site, &ast.FuncCallExpr{Func: r.text(r.placeholder(operator)), Args: args, AdjustRet: true})
}

func (r *rewriter) text(value string) ast.Expr {
	r.useConstant(value)
	return &ast.StringExpr{Value: value}
}

func (r *rewriter) number(value float64) ast.Expr {
	r.useConstant(value)
	// The exponent keeps the library from mistaking the number for octal.
	return &ast.NumberExpr{Value: strconv.FormatFloat(value, 'e', -1, 64)}
}

func at[Node ast.PositionHolder](site int, node Node) Node {
	node.SetLine(site)
	return node
}

func identifier(name string) ast.Expr { return &ast.IdentExpr{Value: name} }

func assignment(target, value ast.Expr) ast.Stmt {
	return &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}}
}
