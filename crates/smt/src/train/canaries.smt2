; Queries that trap approximations. They are sat and unsat by turns.

; Every model is large.
(declare-const x Int) (declare-const y Int)
(assert (and (> x 70000) (< x 70003) (> y 70000) (< y 70003) (= (* x y) 4900210002)))
(check-sat) (reset)

; It has models among the reals and modulo 2^n.
(declare-const x Int)
(assert (and (< (- 9) x 9) (= (* x x) 17)))
(check-sat) (reset)

; Every model is irrational.
(declare-const x Real)
(assert (and (< 0 x 2) (= (* x x) 3)))
(check-sat) (reset)

; Its Boolean skeleton has a model.
(declare-const x Int) (declare-const y Int)
(assert (and (< (+ x y) 1) (or (> x 0) (> y 0)) (>= x 0) (>= y 0)))
(check-sat) (reset)

; A product is wider than its factors.
(declare-const x Int) (declare-const y Int)
(assert (and (<= 0 x 15) (<= 0 y 15) (= (* x y) 225)))
(check-sat) (reset)

; It would be small if it wrapped around.
(declare-const x Int) (declare-const y Int)
(assert (and (<= 3 x 7) (<= 3 y 7) (< (* x x y y) 81)))
(check-sat) (reset)

; Division by zero may give anything.
(declare-const x Int)
(assert (and (= x 0) (= (div 5 x) 1000)))
(check-sat) (reset)

; On bit-vectors it may not.
(declare-const x (_ BitVec 8)) (declare-const y (_ BitVec 8))
(assert (and (bvult y #x01) (not (= (bvudiv x y) #xff))))
(check-sat) (reset)

; A product overflows.
(declare-const a (Array (_ BitVec 8) (_ BitVec 8))) (declare-const x (_ BitVec 8))
(assert (and (bvugt x #x0f) (= (select a x) (bvmul x x)) (bvult (select a x) x)))
(check-sat) (reset)

; The quantifier matters.
(declare-fun f (Int) Int) (declare-const x Int)
(assert (forall ((y Int)) (> (f y) y))) (assert (< (f (f x)) (+ x 2)))
(check-sat)
