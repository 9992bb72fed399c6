from c import *
from sklearn.ensemble import RandomForestClassifier as RF
def go(t,**k): return lambda: brief(sub(t,**k))
n=3000
# catalogue: product attributes fixed by model
t=table(n); m=r.integers(0,40,n)
t=t.drop(columns=["b","c"]).assign(car=[f"car {i}" for i in m],weight=r.normal(size=40)[m],power=r.normal(size=40)[m],doors=r.integers(2,6,40)[m],length=r.normal(size=40)[m]); t["label"]=np.where(t.a+t.power+r.normal(size=n)*.5>0,"y","n")
case("40 car models",go(t))
t=table(n); m=r.integers(0,50,n)
t=t.drop(columns=["b","c"]).assign(state=[f"S{i}" for i in m],region=[f"r{i%5}" for i in m],tax=r.normal(size=50).round(2)[m]); case("state",go(t))
t=table(n); m=r.integers(0,30,n)
t=t.drop(columns=["b","c"]).assign(day=(pd.Timestamp("2020-01-01")+pd.to_timedelta(m,"D")).astype(str),temp=r.normal(size=30).round(2)[m],rain=r.normal(size=30).round(2)[m]); case("daily weather",go(t))
t=table(n); m=r.integers(0,60,n); t["person"]=r.integers(1,40,n); case("person count",go(t))
t=table(n); t["household"]=r.integers(10,200,n)*1000; t["label"]=np.where(t.household+r.normal(size=n)*1e4>1e5,"y","n"); case("household income",go(t))
# sparse units
def visits(people,k,jit,extra=0,ids=None,seed=0):
    g=np.random.default_rng(seed); x=g.normal(size=(people,4)); y=x[:,0]+g.normal(size=people)>0
    t=pd.DataFrame(np.repeat(x,k,0)+jit*g.normal(size=(k*people,4)),columns=list("abcd"))
    for i in range(extra): t[f"e{i}"]=g.normal(size=len(t))
    return t.assign(who=np.repeat(ids(people,g) if ids else g.permutation(people)+1000,k),old=np.repeat(x[:,0]>0,k),label=np.repeat(y,k))
def cert(f,**k):
    def run():
        res=sub(f(400,0),trusted_column="old",max_gain_b=.02,model=RF(20),**k); new=f(2000,1)
        return brief(res),"loss",np.mean((new.old==new.label)&(res.model.predict(new)!=new.label))
    return run
case("base",cert(lambda p,s:visits(p,10,.02,seed=s)))
case("extra8",cert(lambda p,s:visits(p,10,.02,8,seed=s)))
case("index",cert(lambda p,s:visits(p,10,.02,seed=s).set_index("who")))
case("unnamed index",cert(lambda p,s:visits(p,10,.02,seed=s).set_index("who").rename_axis(None)))
case("ignored",cert(lambda p,s:visits(p,10,.02,seed=s),ignore=["who"]))
case("group",cert(lambda p,s:visits(p,10,.02,seed=s),group="who"))
case("categorical",cert(lambda p,s:visits(p,10,.02,seed=s),read={"categorical":["who"]}))
case("names",cert(lambda p,s:visits(p,10,.02,seed=s,ids=lambda p,g:[f"Mr John {i} van Smith" for i in g.permutation(p)])))
case("sorted by label",cert(lambda p,s:visits(p,10,.02,seed=s).sort_values("label",kind="stable").assign(who=np.arange(p*10)//10)))
case("sorted by a",cert(lambda p,s:(lambda t:t.assign(who=t.groupby("who").a.transform("mean").rank(method="dense").astype(int)))(visits(p,10,.02,seed=s))))
case("15 people",cert(lambda p,s:visits(15 if s==0 else 500,200 if s==0 else 10,.02,seed=s)))
case("two col id",cert(lambda p,s:(lambda t:t.assign(site=t.who%19,nr=(t.who-1000)//19%19).drop(columns="who"))(visits(361,10,.02,seed=s))))
case("nested id",cert(lambda p,s:(lambda t:t.assign(who=[{"id":i} for i in t.who]))(visits(p,10,.02,seed=s))))
