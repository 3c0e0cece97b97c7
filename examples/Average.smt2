; This way to average two unsigned numbers never overflows.
(set-logic QF_BV)
(declare-const a (_ BitVec 16))
(declare-const b (_ BitVec 16))
(define-fun wide ((x (_ BitVec 16))) (_ BitVec 17) ((_ zero_extend 1) x))
(define-fun average () (_ BitVec 16) (bvadd (bvand a b) (bvlshr (bvxor a b) (_ bv1 16))))
(assert (not (= (wide average) (bvlshr (bvadd (wide a) (wide b)) (_ bv1 17)))))
(check-sat)
