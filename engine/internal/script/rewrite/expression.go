package rewrite

import (
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"

	"rankd/engine/internal/script/numeral"
)

// list rewrites a list of expressions, the last of which may yield several values.
func (r *rewriter) list(expressions []ast.Expr) []ast.Expr {
	rewritten := make([]ast.Expr, len(expressions))
	for i, expression := range expressions {
		rewritten[i] = r.expression(expression)
	}
	return rewritten
}

// single rewrites an expression to yield exactly one value.
func (r *rewriter) single(expression ast.Expr) ast.Expr { return truncated(r.expression(expression)) }

func truncated(rewritten ast.Expr) ast.Expr {
	switch e := rewritten.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return rewritten
}

func isMultiValued(expression ast.Expr) bool {
	switch e := expression.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

func (r *rewriter) expression(expression ast.Expr) ast.Expr {
	r.enter(expression)
	defer r.leave()
	line := expression.Line()
	switch e := expression.(type) {
	case *ast.NilExpr:
		return &ast.NilExpr{}
	case *ast.TrueExpr:
		return &ast.TrueExpr{}
	case *ast.FalseExpr:
		return &ast.FalseExpr{}
	case *ast.StringExpr:
		return r.text(e.Value)
	case *ast.NumberExpr:
		value, ok := numeral.Parse(e.Value)
		if !ok {
			// The lexer takes one byte too many after an empty exponent.
			r.fail("malformed number near '%.80s'", strings.TrimRight(strings.ToValidUTF8(e.Value, ""), numeral.Spaces))
		}
		return r.number(value)
	case *ast.Comma3Expr:
		if !r.function.hasVarargs {
			r.fail("cannot use '...' outside a vararg function near '...'")
		}
		r.function.readsVarargs = true
		return at(r.site(line), &ast.Comma3Expr{AdjustRet: e.AdjustRet})
	case *ast.IdentExpr:
		if v := r.resolve(e.Value); v != nil {
			return r.storage(v)
		}
		return r.callOperator(GetGlobal, r.site(line), r.text(e.Value))
	case *ast.AttrGetExpr:
		return r.callOperator(Index, r.site(e.Key.Line(), r.describe(e.Object)), r.single(e.Object), r.single(e.Key))
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FuncCallExpr:
		return r.call(e)
	case *ast.FunctionExpr:
		return r.closure(e)
	case *ast.LogicalOpExpr:
		return r.logical(e)
	case *ast.RelationalOpExpr:
		comparison := &ast.RelationalOpExpr{Operator: e.Operator, Lhs: r.single(e.Lhs), Rhs: r.single(e.Rhs)}
		return at(r.site(r.line), comparison)
	case *ast.ArithmeticOpExpr:
		return r.arithmetic(e)
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.UnaryMinusOpExpr:
		r.countFoldedConstant(e.Expr)
		return at(r.site(line, r.describe(e.Expr)), &ast.UnaryMinusOpExpr{Expr: r.single(e.Expr)})
	case *ast.UnaryNotOpExpr:
		return &ast.UnaryNotOpExpr{Expr: r.single(e.Expr)}
	case *ast.UnaryLenOpExpr:
		return r.callOperator(Length, r.site(line, r.describe(e.Expr)), r.single(e.Expr))
	}
	panic(sourceError{line, "unexpected symbol"})
}

func (r *rewriter) logical(e *ast.LogicalOpExpr) ast.Expr {
	left := r.single(e.Lhs)
	if _, ok := left.(ast.ConstExpr); ok {
		// A constant would compile to a bare jump, which might be the first instruction of a loop.
		// See noopStatement for why that is a problem.
		left = r.callOperator(Identity, 0, left)
	}
	return &ast.LogicalOpExpr{Operator: e.Operator, Lhs: left, Rhs: r.single(e.Rhs)}
}

func (r *rewriter) arithmetic(e *ast.ArithmeticOpExpr) ast.Expr {
	left, right := r.single(e.Lhs), r.single(e.Rhs)
	site := r.site(r.line, r.describe(e.Lhs), r.describe(e.Rhs))
	switch e.Operator {
	case "*": // The library would drop the sign of a zero result.
		return r.callOperator(Multiply, site, left, right)
	case "/":
		return r.callOperator(Divide, site, left, right)
	case "%":
		return r.callOperator(Modulo, site, left, right)
	case "^":
		return r.callOperator(Power, site, left, right)
	}
	r.countFoldedConstant(e.Lhs)
	// The library tries to fold the whole subtree again at every level.
	r.searchSteps += r.depth
	return at(site, &ast.ArithmeticOpExpr{Operator: e.Operator, Lhs: left, Rhs: right})
}

// countFoldedConstant counts the constant that the library would add if it folded an operation on
// operand.
func (r *rewriter) countFoldedConstant(operand ast.Expr) {
	if _, ok := operand.(*ast.NumberExpr); ok {
		r.useConstant(operand)
	}
}

// concatenation rewrites a whole chain of ".." into one call, which avoids allocating the
// intermediate strings.
func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var args []ast.Expr
	var operands []Operand
	for rest := ast.Expr(e); rest != nil; {
		operand := rest
		if chain, ok := rest.(*ast.StringConcatOpExpr); ok {
			operand, rest = chain.Lhs, chain.Rhs
		} else {
			rest = nil
		}
		args, operands = append(args, r.single(operand)), append(operands, r.describe(operand))
	}
	return r.callOperator(Concat, r.site(r.line, operands...), args...)
}

func (r *rewriter) call(e *ast.FuncCallExpr) ast.Expr {
	call := &ast.FuncCallExpr{Method: e.Method, AdjustRet: e.AdjustRet}
	if e.Func != nil {
		call.Func = r.single(e.Func)
		call.SetLine(r.site(r.line, r.describe(e.Func)))
	} else {
		r.useConstant(e.Method)
		call.Receiver = r.single(e.Receiver)
		call.SetLine(r.site(r.line, r.describe(e.Receiver), Operand{"method", e.Method}))
	}
	call.Args = r.list(e.Args)
	return call
}

func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	var layout []byte
	var values, tail []ast.Expr
	for i, field := range e.Fields {
		switch {
		case field.Key != nil:
			layout, values = append(layout, KeyedField), append(values, r.single(field.Key), r.single(field.Value))
		case i < len(e.Fields)-1 || !isMultiValued(field.Value):
			layout, values = append(layout, ItemField), append(values, r.single(field.Value))
		default:
			tail = append(tail, r.expression(field.Value))
		}
	}
	site := r.site(e.Line())
	// Each argument takes a register, and a function has only 200, so long lists are passed in
	// groups.
	const groupSize = 16
	for len(values) > groupSize {
		var groups []ast.Expr
		for members := range slices.Chunk(values, groupSize) {
			groups = append(groups, r.callOperator(Group, site, members...))
		}
		values = groups
	}
	return r.callOperator(Construct, site, slices.Concat([]ast.Expr{r.text(string(layout))}, values, tail)...)
}

func (r *rewriter) closure(e *ast.FunctionExpr, implicitParameters ...string) ast.Expr {
	r.functions++
	if r.functions > maxFunctions {
		r.fail("chunk has more than %d functions", maxFunctions)
	}
	outer, scope := r.function, len(r.active)
	r.function = &function{hasVarargs: e.ParList.HasVargs, constants: map[any]int{}}
	parameters, boxing := r.declareAll(slices.Concat(implicitParameters, e.ParList.Names))
	body := append(boxing, r.functionBody(e)...)
	r.closeScope(scope)
	r.function = outer

	site := r.site(e.Line())
	signature := &ast.ParList{Names: parameters, HasVargs: e.ParList.HasVargs}
	return r.callOperator(Closure, site, at(site, &ast.FunctionExpr{ParList: signature, Stmts: body}))
}

// functionBody rewrites a function's statements. In Lua 5.1 a vararg function has a local variable
// named arg. It holds a table of the extra arguments, or nil if the function uses "...".
func (r *rewriter) functionBody(e *ast.FunctionExpr) []ast.Stmt {
	if !e.ParList.HasVargs {
		return r.block(e.Stmts)
	}
	names, boxing := r.declareAll([]string{"arg"})
	arg := r.visible["arg"]
	body := r.block(e.Stmts)
	if !arg.used {
		return body
	}
	declaration := &ast.LocalAssignStmt{Names: names, Exprs: []ast.Expr{&ast.NilExpr{}}}
	if !r.function.readsVarargs {
		site := r.site(e.Line())
		declaration.Exprs[0] = r.callOperator(ArgTable, site, at(site, &ast.Comma3Expr{}))
	}
	return slices.Concat([]ast.Stmt{declaration}, boxing, body)
}

// condition rewrites an expression that is used only for its truth value. It turns a constant into
// a comparison, so that no loop starts with a jump. See noopStatement for why that is a problem.
func (r *rewriter) condition(expression ast.Expr) ast.Expr {
	return r.withoutConstants(r.single(expression))
}

func (r *rewriter) withoutConstants(condition ast.Expr) ast.Expr {
	switch e := condition.(type) {
	case *ast.TrueExpr, *ast.NumberExpr, *ast.StringExpr:
		return &ast.RelationalOpExpr{Operator: "==", Lhs: r.number(1), Rhs: r.number(1)}
	case *ast.FalseExpr, *ast.NilExpr:
		return &ast.RelationalOpExpr{Operator: "~=", Lhs: r.number(1), Rhs: r.number(1)}
	case *ast.UnaryNotOpExpr:
		e.Expr = r.withoutConstants(e.Expr)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.withoutConstants(e.Lhs), r.withoutConstants(e.Rhs)
	}
	return condition
}
