(* Partial proofs: the steps that are there stay, and each admit is filled. *)
Require Import Arith List.

Fixpoint sum (l : list nat) : nat :=
  match l with nil => 0 | x :: rest => x + sum rest end.

Lemma sum_app : forall a b, sum (a ++ b) = sum a + sum b.
Proof.
  induction a as [| x a IH]; intros b.
  - reflexivity.
  - (* Addition is associative. *)
    admit.
Admitted.

Lemma sum_rev : forall l, sum (rev l) = sum l.
Proof.
  induction l as [| x l IH]; simpl; [ admit | ].
  rewrite sum_app.
  admit.
Admitted.
